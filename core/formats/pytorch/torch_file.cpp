#include "core/formats/pytorch/torch_file.h"

#include "core/base/checked.h"
#include "core/base/numbers.h"
#include "core/formats/opening/file_formats.h"
#include "core/io/endian.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope::pytorch {
namespace {

using pickle::Kind;
using pickle::Node;
using enum DType;
using StorageClass = std::pair<std::string_view, DType>;

constexpr std::string_view legacyMagic = "119547037146038801333356";
constexpr std::string_view pickleName = "data.pkl";
constexpr std::string_view script = "TorchScript";

constexpr auto storageClasses = std::to_array<StorageClass>({
    {"FloatStorage", Float32},
    {"BFloat16Storage", BFloat16},
    {"HalfStorage", Float16},
    {"DoubleStorage", Float64},
    {"LongStorage", Int64},
    {"IntStorage", Int32},
    {"ShortStorage", Int16},
    {"CharStorage", Int8},
    {"ByteStorage", UInt8},
    {"BoolStorage", Bool},
    {"ComplexFloatStorage", Complex64},
    {"ComplexDoubleStorage", Complex128},
    {"QInt8Storage", QInt8},
    {"QUInt8Storage", QUInt8},
    {"QInt32Storage", QInt32},
    {"UntypedStorage", UInt8},
    {"_UntypedStorage", UInt8},
});

const ZipEntry* findPickle(const ZipArchive& archive)
{
    const ZipEntry* outermost = nullptr;
    for (const ZipEntry& entry : archive.entries()) {
        if ((entry.name == pickleName || entry.name.ends_with("/data.pkl")) &&
            (outermost == nullptr || entry.name.size() < outermost->name.size())) {
            outermost = &entry;
        }
    }
    return outermost;
}

/// The id of a storage is ("storage", class, key, device, count[, view]).
bool isStorageId(Node id)
{
    return id.item(0).text() == "storage" && id.size() >= 5;
}

std::string keyOf(Node key)
{
    return key.integer() ? std::to_string(*key.integer()) : std::string(key.text());
}

} // namespace

TorchFile::TorchFile(const ByteSourcePtr& file) : m_file(file)
{
    const std::string head = headOf(*file);
    if (ZipArchive::recognises(head)) {
        loadArchive(std::make_shared<const ZipArchive>(file), "data");
    } else if (isPickle(head)) {
        loadPickles();
    } else if (isTorchTar(head)) {
        m_tar = readTorchTar(file);
        m_graph.emplace(m_tar.pickle);
        m_description = "PyTorch (legacy format)";
    } else {
        throw notACheckpoint(*file);
    }
}

TorchFile::TorchFile(std::shared_ptr<const ZipArchive> archive, std::string_view part) : m_file(archive->file())
{
    loadArchive(std::move(archive), part);
}

TorchFile::TorchFile(std::shared_ptr<const ZipArchive> archive, const ZipEntry& pickle, std::string storageFolder)
    : m_file(archive->file()), m_archive(std::move(archive)), m_storageFolder(std::move(storageFolder)),
      m_storageSuffix(".storage"), m_records(m_archive->entries().size())
{
    m_graph.emplace(m_archive->open(pickle));
}

bool TorchFile::isPickle(std::string_view head)
{
    // Protocols 0 and 1 have no header, so they are known by how a dict, a list or the legacy magic begins.
    constexpr auto oldStarts =
        std::to_array<std::string_view>({"(dp0\n", "(dp1\n", "(lp0\n", "(lp1\n", "}q", "]q", "ccollections\n",
                                         "ccopy_reg\n", "cnumpy.", "L1195470371"});
    return (head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) ||
           std::ranges::any_of(oldStarts, [&](std::string_view start) { return head.starts_with(start); });
}

bool TorchFile::isTorchArchive(const ZipArchive& archive)
{
    return findPickle(archive) != nullptr;
}

std::optional<TorchFile> TorchFile::constants() const
{
    return m_description == script ? std::optional(TorchFile(m_archive, "constants")) : std::nullopt;
}

void TorchFile::loadArchive(std::shared_ptr<const ZipArchive> archive, std::string_view part)
{
    m_archive = std::move(archive);
    const ZipEntry* main = findPickle(*m_archive);
    if (main == nullptr) {
        throw malformed(m_file->name(), "its zip archive has no data.pkl, so torch.save did not write it");
    }
    m_folder = main->name.substr(0, main->name.size() - pickleName.size());
    m_records.resize(m_archive->entries().size());
    m_storageFolder = fmt::format("{}{}/", m_folder, part);
    const ZipEntry* own = m_archive->find(fmt::format("{}{}.pkl", m_folder, part));
    m_graph.emplace(m_archive->open(own != nullptr ? *own : *main));
    if (const ZipEntry* order = m_archive->find(m_folder + "byteorder")) {
        m_bigEndian = order->size == 3; // "big" or "little"
    }
    if (m_archive->find(m_folder + "constants.pkl") != nullptr) {
        m_description = script;
    }
}

void TorchFile::loadPickles()
{
    m_graph.emplace(m_file);
    m_description = "Python pickle";
    if (root().kind() == Kind::BigInteger && root().text() == legacyMagic) {
        m_description = "PyTorch (legacy format)";
        const pickle::Graph version(m_file, m_graph->endOffset());
        const pickle::Graph system(m_file, version.endOffset());
        m_graph.emplace(m_file, system.endOffset());
        m_legacyFault = failureOf([&] { locateLegacyStorages(pickle::Graph(m_file, m_graph->endOffset())); });
    }
}

/// The storages follow the list of their keys, each after a count of its elements.
void TorchFile::locateLegacyStorages(const pickle::Graph& keys)
{
    std::unordered_map<std::string, Node> ids;
    for (const Node node : m_graph->persistentNodes()) {
        if (isStorageId(node.arguments())) {
            ids.emplace(keyOf(node.arguments().item(2)), node.arguments());
        }
    }
    std::uint64_t offset = keys.endOffset();
    for (std::size_t i = 0; i < keys.root().size(); ++i) {
        const std::string key = keyOf(keys.root().item(i));
        const std::optional<DType> dtype = dtypeOfStorageClass(ids[key].item(1).shortName());
        const std::optional<std::uint64_t> count = ids[key].item(4).count();
        const auto size = dtype && count ? checkedMultiply(*count, itemSize(*dtype)) : std::nullopt;
        const auto end = size ? checkedAdd(offset + 8, *size) : std::nullopt;
        const bool present = end && *end <= m_file->size();
        if (!end || *end > INT64_MAX ||
            (present && loadLittle<std::uint64_t>(readString(*m_file, offset, 8).data()) != *count)) {
            throw malformed(m_file->name(), fmt::format("the storage {} is not as its pickle says", inQuotes(key)));
        }
        if (present) {
            m_legacyStorages[key] = sliceOf(m_file, offset + 8, *size);
        }
        offset = *end;
    }
    checkRange(*m_file, 0, offset);
}

void TorchFile::locate(Storage& storage, std::string_view key)
{
    if (const ZipEntry* entry =
            m_archive ? m_archive->find(std::string(m_storageFolder)
                                            .append(key)
                                            .append(key.ends_with(m_storageSuffix) ? "" : m_storageSuffix),
                                        m_nextRecord)
                      : nullptr) {
        storage.record = entry - m_archive->entries().data();
        m_nextRecord = *storage.record + 1;
        ByteSourcePtr& record = m_records[*storage.record];
        storage.bytes = record = record ? record : m_archive->open(*entry);
    } else if (const auto found = m_legacyStorages.find(std::string(key)); found != m_legacyStorages.end()) {
        storage.bytes = found->second;
    } else {
        throw Error(
            m_legacyFault.value_or(malformed(m_file->name(), fmt::format("the storage {} is missing", inQuotes(key)))));
    }
}

/// Outside torch.save, a storage pickles itself as a whole legacy file.
std::optional<Storage> TorchFile::embeddedStorage(Node bytes)
{
    const auto [place, isNew] = m_embedded.try_emplace(bytes.id());
    if (isNew) {
        TorchFile inner(bytes.bytes());
        place->second = inner.root().kind() == Kind::Persistent ? inner.storageAt(inner.root()) : std::nullopt;
        if (place->second) {
            place->second->record.reset(); // It is no position in this file.
        }
    }
    return place->second;
}

std::optional<Storage> TorchFile::storageAt(Node node)
{
    const Node id = node.arguments();
    if (node.name() == "torch.storage._load_from_bytes") {
        return embeddedStorage(id.item(0));
    }
    if (node.kind() != Kind::Persistent || !isStorageId(id)) {
        return std::nullopt;
    }
    Storage storage{.dtype = dtypeOfStorageClass(id.item(1).shortName()).value_or(Unknown),
                    .offset = id.item(5).item(1).count().value_or(0),
                    .bigEndian = m_bigEndian};
    storage.problem = failureOf([&] { locate(storage, keyOf(id.item(2))); });
    return storage;
}

SourcePtr TorchFile::numberedTensorAt(Node node) const
{
    const auto number = node.kind() == Kind::Persistent ? parseInteger(keyOf(node.arguments())) : std::nullopt;
    const auto found = number ? m_tar.tensors.find(*number) : m_tar.tensors.end();
    return found == m_tar.tensors.end() ? nullptr : found->second;
}

std::optional<DType> dtypeOfStorageClass(std::string_view name)
{
    const auto* found = std::ranges::find(storageClasses, name, &StorageClass::first);
    return found == storageClasses.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string_view> storageClassOf(DType dtype)
{
    const auto* found = std::ranges::find(storageClasses, dtype, &StorageClass::second);
    return found == storageClasses.end() ? std::nullopt : std::optional(found->first);
}

DType dtypeAt(Node node)
{
    const auto found = std::ranges::find(allDTypes(), node.shortName(), &DTypeInfo::name);
    return found != allDTypes().end() && found->blockElements == 1 ? found->dtype : Unknown;
}

} // namespace wscope::pytorch
