#include "core/base/checked.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/dcp/items.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/tensor/boxes.h"

#include <fmt/format.h>
#include <map>
#include <utility>

namespace wscope::dcp {
namespace {

using pickle::Kind;
using pickle::Node;

/// Everything that the indexes say about one name.
struct IndexEntry {
    std::string key;
    Nesting nesting;
    std::optional<Item> object; // for an entry that is not a tensor
    DType dtype = DType::Unknown;
    Shape shape;
    std::vector<Box> boxes;
    bool isDescribed = false;
};

/// `path` is the entry's place in the saved dict, from `planner_data`.
Nesting nestingOf(Node path, std::string_view key)
{
    std::string joined;
    Nesting nesting;
    for (std::size_t i = 0; i < path.size() && joined.size() <= key.size(); ++i) {
        if (const std::optional<std::uint64_t> position = path.item(i).count()) {
            appendStep(joined, nesting, StepKind::ListItem, std::to_string(*position));
        } else {
            appendStep(joined, nesting, StepKind::TextKey, path.item(i).text());
        }
    }
    return joined == key ? compacted(nesting) : Nesting();
}

CheckpointPtr withKeysCut(Checkpoint content, std::size_t length)
{
    const auto cut = [&](std::string& key) { key.erase(0, length); };
    std::ranges::for_each(content.tensors, cut, &Tensor::key);
    std::ranges::for_each(content.values, cut, &PlainValue::key);
    return std::make_shared<const Checkpoint>(std::move(content));
}

class IndexReader {
public:
    IndexReader(const Folder& folder, CheckpointBuilder& builder) : m_folder(folder), m_builder(builder) {}

    void add(const ByteSourcePtr& index)
    {
        m_where = index->name();
        ++m_indexCount;
        if (!pytorch::TorchFile::isPickle(headOf(*index))) {
            throw notACheckpoint(*index);
        }
        const pickle::Graph graph(index);
        m_builder.addGlobals(graph.globals());
        const Node described = graph.root()["state_dict_metadata"];
        const Node stored = graph.root()["storage_data"];
        if (described.kind() != Kind::Dict || stored.kind() != Kind::Dict) {
            throw malformed(m_where, "it is not the index of a distributed checkpoint");
        }
        openDataFiles(stored);
        std::unordered_map<std::string_view, std::vector<std::uint32_t>> storedByName;
        for (std::uint32_t i = 0; i < stored.size(); ++i) {
            storedByName[stored.key(i)["fqn"].text()].push_back(i);
        }
        const Node planned = graph.root()["planner_data"];

        for (std::size_t i = 0; i < planned.size(); ++i) {
            // Only this has the names in the order of the saved dict. The rest follows which rank wrote what.
            entryFor(planned.key(i).text(), planned.value(i));
        }
        for (std::size_t i = 0; i < described.size(); ++i) {
            m_builder.job().throwIfStopped();
            const std::string_view key = described.key(i).text();
            std::map<Shape, Node> places;
            for (const std::uint32_t position : std::exchange(storedByName[key], {})) {
                places[stored.key(position)["offset"].counts().value_or(Shape())] = stored.value(position);
            }
            addEntry(entryFor(key, {}), described.value(i), std::move(places));
        }
    }

    void finish()
    {
        for (IndexEntry& entry : m_entries) {
            m_builder.job().throwIfStopped();
            if (entry.object) {
                m_builder.attempt([&] { readObject(entry); });
            } else if (entry.isDescribed) {
                if (m_indexCount > 1) {
                    m_builder.addReplicas(entry.key, entry.boxes);
                }
                SourcePtr whole = boxesSource(entry.dtype, entry.shape, std::move(entry.boxes), m_where, entry.key);
                m_builder.addTensor(makeTensor(entry.key, std::move(whole), entry.nesting));
            }
        }
        for (const Entry& entry : m_folder.entries()) {
            if (entry.name.ends_with(".distcp") && !m_files.contains(entry.name)) {
                m_builder.listIgnored(m_folder.path(entry.name), entry.size);
            }
        }
    }

private:
    void openDataFiles(Node stored)
    {
        std::map<std::string_view, std::uint64_t> ends;
        for (std::size_t i = 0; i < stored.size(); ++i) {
            const Node place = stored.value(i);
            if (!place["offset"].count() || !place["length"].count()) {
                throw malformed(m_where, "an item has no valid offset and length");
            }
            std::uint64_t& end = ends[place["relative_path"].text()];
            end = std::max(end, *place["offset"].count() + *place["length"].count());
        }
        for (const auto& [name, end] : ends) {
            m_files[std::string(name)] = openDataFile(name, end);
        }
    }

    std::shared_ptr<const DataFile> openDataFile(std::string_view name, std::uint64_t neededBytes)
    {
        static const NamePattern numbered(R"(__(\d{1,9})_\d+\.distcp)");
        const auto file = std::make_shared<DataFile>();
        file->path = m_folder.pathOfUntrusted(name, m_where);
        if (const auto groups = numbered.groups(name)) {
            file->rank = numberIn(groups->front());
            m_builder.checkpoint.ranks = std::max(m_builder.checkpoint.ranks, *file->rank + 1);
        }
        file->problem = m_builder.attempt([&] {
            file->bytes = m_builder.openFile(file->path);
            if (file->bytes->size() < neededBytes && headOf(*file->bytes).starts_with("version https://")) {
                throw notACheckpoint(*std::exchange(file->bytes, nullptr));
            }
            checkRange(*file->bytes, 0, neededBytes);
        });
        return file;
    }

    Item itemAt(Node place) const
    {
        const Node transforms = place["transform_descriptors"];
        for (std::size_t i = 0; i < transforms.size(); ++i) {
            if (!transforms.item(i).text().starts_with("stream.zstd/") || i >= 4) {
                throw Error(
                    ErrorKind::Unsupported, m_where,
                    fmt::format("its data is encoded with {}, which is unknown", inQuotes(transforms.item(i).text())),
                    "save the checkpoint without that extension");
            }
        }
        return {m_files.find(place["relative_path"].text())->second, *place["offset"].count(), *place["length"].count(),
                static_cast<std::uint8_t>(transforms.size())};
    }

    IndexEntry& entryFor(std::string_view key, Node path)
    {
        const auto [place, isNew] = m_positions.try_emplace(std::string(key), m_entries.size());
        if (isNew) {
            m_entries.push_back({.key = std::string(key), .nesting = nestingOf(path, key)});
        }
        return m_entries[place->second];
    }

    /// A chunk with no place in the data files is left out, and shows as a gap.
    void addEntry(IndexEntry& entry, Node description, std::map<Shape, Node> places)
    {
        entry.isDescribed = true;
        if (description.shortName() == "BytesStorageMetadata") {
            if (!entry.object && !places.empty()) {
                entry.object = itemAt(places.begin()->second);
            }
            return;
        }
        const Node properties = description["properties"];
        const std::optional<Shape> shape = description["size"].counts();
        if (!shape) {
            throw malformed(m_where, fmt::format("{} has no valid size", inQuotes(entry.key)));
        }
        entry.dtype =
            pytorch::dtypeAt(properties.state().isSequence() ? properties.state().item(0) : properties["dtype"]);
        entry.shape = *shape;
        declaredBytes(m_where, entry.key, entry.dtype, entry.shape);
        const Node chunks = description["chunks"];
        for (std::size_t i = 0; i < chunks.size() && !places.empty(); ++i) {
            std::optional<Shape> offsets = chunks.item(i)["offsets"].counts();
            std::optional<Shape> sizes = chunks.item(i)["sizes"].counts();
            if (!offsets || !sizes) {
                throw malformed(m_where,
                                fmt::format("a chunk of {} has no valid offsets and sizes", inQuotes(entry.key)));
            }
            const auto place = places.find(*offsets);
            if (declaredBytes(m_where, entry.key, entry.dtype, *sizes) > 0 && place != places.end()) {
                Item item = itemAt(place->second);
                const std::optional<int> rank = item.file->rank;
                entry.boxes.push_back(
                    {std::move(*offsets), chunkSource(entry.dtype, std::move(*sizes), std::move(item)), rank});
                places.erase(place);
            }
        }
    }

    void readObject(const IndexEntry& entry)
    {
        constexpr std::uint64_t mostBytes = std::uint64_t{1} << 30U;
        pytorch::TorchFile saved(entry.object->open(mostBytes));
        pytorch::TensorFinder tensors(saved);
        CheckpointBuilder part = m_builder.part();
        pytorch::StateWalker(tensors, part).walk(saved.root(), entry.key, entry.nesting);
        const Checkpoint& content = part.checkpoint;
        // A set or a torch.Size reads as a plain value, but names a class that writing it anew would lose.
        const bool isPlain = content.tensors.empty() && content.values.size() == 1 &&
                             content.values.front().key == entry.key && saved.graph().globals().empty() &&
                             content.values.front().value.kind() != Value::Kind::Foreign;
        if (!isPlain) {
            m_builder.checkpoint.wholeItems.push_back(
                {entry.key, saved.file(), withKeysCut(content, entry.key.size())});
        }
        m_builder.absorb(std::move(part));
    }

    const Folder& m_folder;
    CheckpointBuilder& m_builder;
    std::string m_where;
    int m_indexCount = 0;
    std::map<std::string, std::shared_ptr<const DataFile>, std::less<>> m_files;
    std::vector<IndexEntry> m_entries;
    std::unordered_map<std::string, std::size_t> m_positions;
};

/// Saved without collectives, each rank writes an index of its own, which names only its own data files.
std::vector<std::string> rankIndexes(const Folder& folder)
{
    static const NamePattern ofRank(R"(__(\d{1,9})(?:\.metadata|_\d+\.distcp))");
    std::vector<std::string> names;
    for (const std::string& name : folder.namesMatching(ofRank)) {
        const std::string index = fmt::format("__{}.metadata", ofRank.groups(name)->front());
        if (names.empty() || names.back() != index) {
            names.push_back(index);
        }
    }
    if (std::ranges::none_of(names, [&](const std::string& name) { return folder.hasFile(name); })) {
        throw Error(
            ErrorKind::Missing, folder.path(indexName),
            "the index is missing, and the data files hold no names or positions",
            "copy the folder again with its hidden files, or use an earlier checkpoint if the save did not finish");
    }
    return names;
}

} // namespace

void readIndexed(const Folder& folder, CheckpointBuilder& builder)
{
    IndexReader reader(folder, builder);
    if (folder.hasFile(indexName)) {
        reader.add(builder.openFile(folder.path(indexName), FileRole::Index));
    } else {
        for (const std::string& name : rankIndexes(folder)) {
            builder.attempt([&] { reader.add(builder.openFile(folder.path(name), FileRole::Index)); });
        }
    }
    reader.finish();
}

} // namespace wscope::dcp
