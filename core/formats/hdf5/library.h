#pragma once

#include "core/base/value.h"
#include "core/tensor/tensor_source.h"

#include <exception>
#include <list>
#include <mutex>
#include <utility>

// Later releases of the library keep these calls under this name.
#define H5_USE_110_API
#include <hdf5.h>

/// The HDF5 library, reading through a ByteSource.
namespace wscope::hdf5 {

/// The library is not safe for threads in every build, so each use of it holds this lock.
std::unique_lock<std::recursive_mutex> lockLibrary();

/// Owns one of the library's identifiers.
class Handle {
public:
    explicit Handle(hid_t id = H5I_INVALID_HID) : m_id(id) {}
    Handle(Handle&& other) noexcept : m_id(std::exchange(other.m_id, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&& other) noexcept
    {
        std::swap(m_id, other.m_id);
        return *this;
    }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle();

    hid_t id() const { return m_id; }

private:
    hid_t m_id;
};

/// An open file. Its users hold the lock.
class File {
public:
    explicit File(ByteSourcePtr bytes);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() = default;

    const ByteSourcePtr& bytes() const { return m_bytes; }
    hid_t id() const { return m_handle.id(); }

    /// Passes on the result of a call, or throws why it failed.
    template <typename Result>
    Result checked(Result result)
    {
        if (result < 0) {
            fail();
        }
        return result;
    }
    Handle owned(hid_t id) { return Handle(checked(id)); }

    /// The last few stay open, since a dataset's cache of chunks lasts only so long.
    hid_t dataset(const std::string& path, std::size_t cacheBytes);
    /// For the driver, through which no exception may pass. It is thrown once the library has returned.
    bool tryRead(std::uint64_t offset, std::span<std::byte> out) noexcept;

private:
    [[noreturn]] void fail();

    ByteSourcePtr m_bytes;
    std::exception_ptr m_readFailure;
    Handle m_handle;
    std::list<std::pair<std::string, Handle>> m_datasets; // the one used last comes first
};

using FilePtr = std::shared_ptr<File>;

/// The source of an open dataset of numbers. `path` leads to it in the file, and `key` names it in messages.
SourcePtr datasetSource(const FilePtr& file, hid_t dataset, const std::string& path, const std::string& key);
/// The content of a dataset or an attribute that is one text, number or truth value. Nothing for any other.
std::optional<Value> scalarIn(File& file, hid_t object);

} // namespace wscope::hdf5
