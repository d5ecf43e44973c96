#pragma once

#include "core/containers/flat_map.h"
#include "core/io/byte_source.h"

namespace wscope {

struct ZipEntry {
    std::string_view name;
    std::uint64_t headerOffset = 0;
    std::uint64_t storedSize = 0;
    std::uint64_t size = 0;
    std::uint16_t method = 0;
    bool encrypted = false;
};

/// The directory of a zip file, ZIP64 included. Opening reads nothing else.
class ZipArchive {
public:
    explicit ZipArchive(ByteSourcePtr file);
    ZipArchive(const ZipArchive&) = delete;
    ZipArchive& operator=(const ZipArchive&) = delete;

    static bool recognises(std::string_view head);

    const ByteSourcePtr& file() const { return m_file; }
    const std::vector<ZipEntry>& entries() const { return m_entries; }
    /// Of a repeated name, the last. A right guess at its position spares a look-up that would miss the cache.
    const ZipEntry* find(std::string_view name, std::size_t likelyPosition = 0) const;
    /// The content of an entry, which outlives the archive. It costs no read until it is used.
    ByteSourcePtr open(const ZipEntry& entry) const;

private:
    ByteSourcePtr m_file;
    std::string m_directory;
    std::vector<ZipEntry> m_entries;
    FlatMap<std::string_view, std::size_t> m_positions;
};

namespace zip {

constexpr std::string_view localSignature = "PK\3\4";
constexpr std::string_view entrySignature = "PK\1\2";
constexpr std::string_view endSignature = "PK\5\6";
constexpr std::string_view end64Signature = "PK\6\6";
constexpr std::string_view locatorSignature = "PK\6\7";
constexpr std::size_t localHeaderBytes = 30;
constexpr std::uint32_t seeZip64 = 0xFFFFFFFF;

} // namespace zip
} // namespace wscope
