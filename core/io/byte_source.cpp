#include "core/io/byte_source.h"

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/numbers.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

class MemoryBytes final : public ByteSource {
public:
    MemoryBytes(std::string name, std::string content) : m_name(std::move(name)), m_content(std::move(content)) {}

    const std::string& name() const override { return m_name; }
    std::uint64_t size() const override { return m_content.size(); }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        std::ranges::copy(std::as_bytes(std::span(m_content)).subspan(offset, out.size()), out.begin());
    }

private:
    std::string m_name;
    std::string m_content;
};

class Slice final : public ByteSource {
public:
    Slice(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t size)
        : m_whole(std::move(whole)), m_offset(offset), m_size(size)
    {
    }

    const std::string& name() const override { return m_whole->name(); }
    std::uint64_t size() const override { return m_size; }
    void readRuns(const Runs& runs, std::byte* out) const override
    {
        checkRange(*this, runs.offset, runs.span());
        m_whole->readRuns({m_offset + runs.offset, runs.length, runs.count, runs.stride, runs.outStride}, out);
    }

    std::string stamp() const override { return m_whole->stamp(); }
    void checkUnchanged() const override { m_whole->checkUnchanged(); }
    std::uint64_t offsetInFile() const override { return m_whole->offsetInFile() + m_offset; }
    bool prefersSequential() const override { return m_whole->prefersSequential(); }

    void read(std::uint64_t offset, std::span<std::byte> out) const override
    {
        checkRange(*this, offset, out.size());
        m_whole->read(m_offset + offset, out);
    }

    bool copyByKernel(std::uint64_t offset, std::uint64_t size, int descriptor,
                      std::uint64_t targetOffset) const override
    {
        checkRange(*this, offset, size);
        return m_whole->copyByKernel(m_offset + offset, size, descriptor, targetOffset);
    }

private:
    ByteSourcePtr m_whole;
    std::uint64_t m_offset;
    std::uint64_t m_size;
};

} // namespace

void checkRange(const ByteSource& source, std::uint64_t offset, std::uint64_t size)
{
    if (offset <= source.size() && size <= source.size() - offset) {
        return;
    }
    const std::uint64_t lacking = checkedAdd(offset, size).value_or(UINT64_MAX) - source.size();
    throw Error(ErrorKind::Truncated, source.name(),
                fmt::format("the file is truncated: it ends {} too soon", countOf(lacking, "byte")),
                "copy or download it again");
}

void ByteSource::readRuns(const Runs& runs, std::byte* out) const
{
    for (std::uint64_t i = 0; i < runs.count; ++i) {
        read(runs.offset + i * runs.stride, {out + i * runs.outStride, runs.length});
    }
}

ByteSourcePtr bytesInMemory(std::string name, std::string content)
{
    return std::make_shared<MemoryBytes>(std::move(name), std::move(content));
}

ByteSourcePtr sliceOf(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t size)
{
    checkRange(*whole, offset, size);
    return std::make_shared<Slice>(std::move(whole), offset, size);
}

std::string readString(const ByteSource& source, std::uint64_t offset, std::uint64_t size)
{
    checkRange(source, offset, size);
    std::string text(size, '\0');
    source.read(offset, std::as_writable_bytes(std::span(text)));
    return text;
}

} // namespace wscope
