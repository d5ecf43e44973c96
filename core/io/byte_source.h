#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace wscope {

/// `count` runs of `length` bytes that lie `stride` apart, to be placed `outStride` apart.
struct Runs {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint64_t count = 0; // at least one
    std::uint64_t stride = 0;
    std::uint64_t outStride = 0;

    std::uint64_t span() const { return (count - 1) * stride + length; }
};

/// Immutable bytes that any thread may read at any offset: a file, a slice, inflated data or a remote object.
class ByteSource {
public:
    virtual ~ByteSource() = default;

    /// The path or URL, for messages. It never holds a credential.
    virtual const std::string& name() const = 0;
    virtual std::uint64_t size() const = 0;
    /// Fills all of `out`, or throws. A source that has changed since it was opened throws ErrorKind::Changed.
    virtual void read(std::uint64_t offset, std::span<std::byte> out) const = 0;
    /// The same as a read for each run, which a file does with less ado.
    virtual void readRuns(const Runs& runs, std::byte* out) const;

    /// Differs whenever the content may, and is the same in every process: size and times, or an ETag.
    virtual std::string stamp() const { return {}; }
    /// Throws ErrorKind::Changed if the name no longer leads to what was opened.
    virtual void checkUnchanged() const {}
    /// True for a plain local file, whose name is its path and whose offsets are the file's.
    virtual bool isLocalFile() const { return false; }
    /// Where these bytes start in the file that name() names, for showing.
    virtual std::uint64_t offsetInFile() const { return 0; }
    /// True where reading in order from one thread is much the fastest, as in a compressed stream.
    virtual bool prefersSequential() const { return false; }
    /// Has the kernel copy a range into an open file, sharing blocks where it can. False if it cannot.
    virtual bool copyByKernel(std::uint64_t /*offset*/, std::uint64_t /*size*/, int /*descriptor*/,
                              std::uint64_t /*targetOffset*/) const
    {
        return false;
    }
};

using ByteSourcePtr = std::shared_ptr<const ByteSource>;

ByteSourcePtr bytesInMemory(std::string name, std::string content);
/// Throws ErrorKind::Truncated if the range is not inside `whole`.
ByteSourcePtr sliceOf(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t size);
std::string readString(const ByteSource& source, std::uint64_t offset, std::uint64_t size);
/// Throws ErrorKind::Truncated, saying by how much, if the range is not inside `source`.
void checkRange(const ByteSource& source, std::uint64_t offset, std::uint64_t size);

} // namespace wscope
