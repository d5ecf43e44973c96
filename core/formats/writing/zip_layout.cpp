#include "core/formats/writing/zip_layout.h"

#include "core/base/checked.h"
#include "core/containers/zip.h"
#include "core/formats/writing/writing.h"
#include "core/io/endian.h"

#include <libdeflate.h>

namespace wscope {
namespace {

constexpr std::uint16_t zip64Version = 45;
constexpr std::uint16_t utf8Names = 0x800;
constexpr std::uint16_t earliestDate = 0x21; // 1980-01-01, so that the same content gives the same bytes

std::uint32_t narrowed(std::uint64_t value)
{
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, zip::seeZip64));
}

std::string zip64Extra(std::initializer_list<std::uint64_t> values)
{
    std::string data;
    for (const std::uint64_t value : values) {
        if (value >= zip::seeZip64) {
            appendLittle<std::uint64_t>(data, value);
        }
    }
    std::string extra;
    if (!data.empty()) {
        appendLittle<std::uint16_t>(extra, 1);
        appendLittle<std::uint16_t>(extra, data.size());
    }
    return extra + data;
}

/// The fields from the version needed to the extra length, which both headers have.
void appendSharedFields(std::string& out, const std::string& name, std::uint64_t size, std::uint32_t crc,
                        std::size_t extraBytes)
{
    for (const std::uint16_t field : {zip64Version, utf8Names, std::uint16_t{0}, std::uint16_t{0}, earliestDate}) {
        appendLittle<std::uint16_t>(out, field);
    }
    for (const std::uint32_t field : {crc, narrowed(size), narrowed(size)}) {
        appendLittle<std::uint32_t>(out, field);
    }
    appendLittle<std::uint16_t>(out, name.size());
    appendLittle<std::uint16_t>(out, extraBytes);
}

std::uint32_t crcOf(const std::string& bytes)
{
    return libdeflate_crc32(0, bytes.data(), bytes.size());
}

} // namespace

std::pair<std::uint64_t, std::size_t> ZipLayout::addHeaders(const std::string& name, std::uint64_t size,
                                                            std::uint32_t crc, bool aligned)
{
    if (name.size() > UINT16_MAX) {
        throw Error(ErrorKind::Unsupported, name.substr(0, 100), "the name is too long for a zip archive", "rename it");
    }
    const std::uint64_t offset = m_file.size - m_start;
    const std::pair crcPlaces{m_file.size + 14, m_directory.size() + 16};
    std::string extra = zip64Extra({size, size});
    if (aligned) {
        const std::uint64_t unpadded = offset + zip::localHeaderBytes + name.size() + extra.size() + 4;
        const std::uint64_t padding = roundUp(unpadded, 64) - unpadded;
        extra += "FB"; // the field that PyTorch pads with
        appendLittle<std::uint16_t>(extra, padding);
        extra.append(padding, 'Z');
    }
    std::string local(zip::localSignature);
    appendSharedFields(local, name, size, crc, extra.size());
    appendLiteral(m_file, local + name + extra);

    extra = zip64Extra({size, size, offset});
    m_directory += zip::entrySignature;
    appendLittle<std::uint16_t>(m_directory, zip64Version);
    appendSharedFields(m_directory, name, size, crc, extra.size());
    m_directory.append(10, '\0'); // comment length, disk and attributes
    appendLittle<std::uint32_t>(m_directory, narrowed(offset));
    m_directory += name + extra;
    ++m_records;
    return crcPlaces;
}

void ZipLayout::addRecord(const std::string& name, std::string content)
{
    addHeaders(name, content.size(), crcOf(content), false);
    appendLiteral(m_file, std::move(content));
}

void ZipLayout::addTensor(const std::string& name, std::string prefix, std::string key, SourcePtr source)
{
    const std::uint32_t seed = crcOf(prefix);
    const auto [inFile, inDirectory] = addHeaders(name, prefix.size() + source->bytes(), seed, true);
    appendLiteral(m_file, std::move(prefix));
    m_slots.push_back(m_file.slots.size());
    TensorSlot& slot = appendSlot(m_file, std::move(key), std::move(source));
    slot.crcOffsets = {inFile, inDirectory};
    slot.crcSeed = seed;
}

void ZipLayout::finish()
{
    for (const std::size_t slot : m_slots) {
        m_file.slots[slot].crcOffsets.back() += m_file.size;
    }
    const std::uint64_t offset = m_file.size - m_start;
    const std::uint64_t size = m_directory.size();
    std::string tail = std::move(m_directory);
    if (m_records >= UINT16_MAX || offset + size >= zip::seeZip64) {
        tail += zip::end64Signature;
        appendLittle<std::uint64_t>(tail, 44); // the size of what follows
        appendLittle<std::uint16_t>(tail, zip64Version);
        appendLittle<std::uint16_t>(tail, zip64Version);
        for (const std::uint64_t field : {std::uint64_t{0}, m_records, m_records, size, offset}) {
            appendLittle<std::uint64_t>(tail, field);
        }
        tail += zip::locatorSignature;
        appendLittle<std::uint32_t>(tail, 0);
        appendLittle<std::uint64_t>(tail, offset + size);
        appendLittle<std::uint32_t>(tail, 1); // disks
    }
    const auto records = static_cast<std::uint16_t>(std::min<std::uint64_t>(m_records, UINT16_MAX));
    tail += zip::endSignature;
    appendLittle<std::uint32_t>(tail, 0); // disk numbers
    appendLittle<std::uint16_t>(tail, records);
    appendLittle<std::uint16_t>(tail, records);
    appendLittle<std::uint32_t>(tail, narrowed(size));
    appendLittle<std::uint32_t>(tail, narrowed(offset));
    appendLittle<std::uint16_t>(tail, 0); // comment length
    appendLiteral(m_file, std::move(tail));
}

} // namespace wscope
