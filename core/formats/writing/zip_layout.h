#pragma once

#include "core/formats/writing/layout.h"

namespace wscope {

/// Lays out a zip archive of stored records at the end of a file, with ZIP64 where it is needed.
class ZipLayout {
public:
    explicit ZipLayout(FileLayout& file) : m_file(file), m_start(file.size) {}

    void addRecord(const std::string& name, std::string content);
    /// A record of `prefix` and then a tensor's elements. It starts on a multiple of 64 bytes, so it can be mapped.
    void addTensor(const std::string& name, std::string prefix, std::string key, SourcePtr source);
    /// Adds the directory.
    void finish();

private:
    /// Returns where the record's CRC goes: in the file, and in the directory.
    std::pair<std::uint64_t, std::size_t> addHeaders(const std::string& name, std::uint64_t size, std::uint32_t crc,
                                                     bool aligned);

    FileLayout& m_file;
    std::uint64_t m_start;
    std::string m_directory;
    std::uint64_t m_records = 0;
    std::vector<std::size_t> m_slots;
};

} // namespace wscope
