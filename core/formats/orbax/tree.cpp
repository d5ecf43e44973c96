#include "core/base/limits.h"
#include "core/base/thread_pool.h"
#include "core/formats/flax/flax.h"
#include "core/formats/orbax/orbax.h"
#include "core/formats/orbax/zarr.h"

#include <fmt/format.h>
#include <map>

namespace wscope::orbax {
namespace {

constexpr std::string_view placeholder = "PLACEHOLDER://";
constexpr std::string_view stringsName = "_strings.json";

enum class Origin : std::uint8_t { Array, Scalar, Strings, Aggregate, Nothing };

struct Leaf {
    TreePath path;
    std::string name; // in the store
    Origin origin = Origin::Nothing;
};

class TreeReader {
public:
    TreeReader(const Folder& folder, TreePath root, CheckpointBuilder& builder)
        : m_folder(folder), m_root(std::move(root)), m_builder(builder), m_store(folder, builder)
    {
    }

    void read()
    {
        if (m_folder.hasFile(stringsName)) {
            const Value strings = readJson(*m_builder.openFile(m_folder.path(stringsName)));
            m_strings.insert(strings.fields().begin(), strings.fields().end());
        }
        if (hasAggregate(m_folder)) {
            m_aggregate = flax::readTree(m_builder.openFile(m_folder.path(aggregateName)));
        }
        if (m_aggregate && !m_folder.hasFile(treeMetadataName)) {
            flax::forEachLeaf(*m_aggregate, m_root,
                              [&](const TreePath& path, const flax::Node& node) { listAggregated(path, node); });
        } else {
            listMetadata();
        }
        // Each array has metadata of its own, and on a server each of those is a request.
        std::vector<CheckpointBuilder> parts(m_leaves.size(), m_builder.part());
        const auto readOne = [&](std::size_t i) { readLeaf(m_leaves[i], parts[i]); };
        parallelFor(m_leaves.size(), m_builder.job().silent(), readOne, Work::Reading);
        for (CheckpointBuilder& part : parts) {
            m_builder.absorb(std::move(part));
        }
    }

private:
    void listAggregated(const TreePath& path, const flax::Node& node)
    {
        if (node.value.text().starts_with(placeholder)) {
            const std::string name = node.value.text().substr(placeholder.size());
            m_leaves.push_back({path, name, m_strings.contains(name) ? Origin::Strings : Origin::Array});
        } else {
            flax::addLeaf(path, node, m_builder);
        }
    }

    void listMetadata()
    {
        const ByteSourcePtr file = m_builder.openFile(m_folder.path(treeMetadataName), FileRole::Index);
        const Value metadata = readJson(*file);
        if (!metadata["tree_metadata"].isDict()) {
            throw malformed(file->name(), "it has no tree_metadata");
        }
        m_storesEveryChunk = metadata["store_array_data_equal_to_fill_value"].isTrue();
        if (m_aggregate) {
            flax::forEachLeaf(*m_aggregate, {},
                              [&](const TreePath& path, const flax::Node& node) { m_aggregated[path.key] = &node; });
        }
        for (const auto& [ignored, entry] : metadata["tree_metadata"].fields()) {
            if (entry["key_metadata"].items().size() > limits::nestingDepth) {
                throw pastLimit(file->name(), "levels of nesting", limits::nestingDepth);
            }
            TreePath path = m_root;
            TreePath own;
            for (const Value& step : entry["key_metadata"].items()) {
                const std::string name = step["key"].display(SIZE_MAX);
                path = path.child(name, step["key_type"].integer() == 1 ? StepKind::ListItem : StepKind::TextKey);
                own = own.child(name);
            }
            if (const std::optional<Origin> origin = originOf(entry["value_metadata"])) {
                m_leaves.push_back({std::move(path), std::move(own.key), *origin});
            }
        }
    }

    /// Nothing for an empty container.
    static std::optional<Origin> originOf(const Value& metadata)
    {
        const std::string& type = metadata["value_type"].text();
        if (type == "Dict" || type == "List" || type == "Tuple" || type == "NamedTuple") {
            return std::nullopt;
        }
        if (type == "None") {
            return Origin::Nothing;
        }
        if (metadata["skip_deserialize"].isTrue()) {
            return Origin::Aggregate;
        }
        if (type == "string") {
            return Origin::Strings;
        }
        return type == "scalar" ? Origin::Scalar : Origin::Array;
    }

    Error lacking(std::string_view file, const Leaf& leaf) const
    {
        return {ErrorKind::Missing, m_folder.path(file),
                fmt::format("{} should be in it, and is missing", inQuotes(leaf.name)),
                "copy the whole checkpoint again"};
    }

    void readLeaf(const Leaf& leaf, CheckpointBuilder& part) const
    {
        const auto array = [&] { return readArray(m_store, leaf.name, m_storesEveryChunk, part); };
        const auto aggregated = m_aggregated.find(leaf.name);
        switch (leaf.origin) {
        case Origin::Array:
            addTensorAt(leaf.path, array(), part);
            break;
        case Origin::Scalar:
            part.attempt([&] { addValueAt(leaf.path, scalarOf(array()), part); });
            break;
        case Origin::Strings:
            if (const auto text = m_strings.find(leaf.name); text != m_strings.end()) {
                addValueAt(leaf.path, text->second, part);
            } else {
                part.addDamage(lacking(stringsName, leaf));
            }
            break;
        case Origin::Aggregate:
            if (aggregated != m_aggregated.end()) {
                flax::addLeaf(leaf.path, *aggregated->second, part);
            } else {
                part.addLostTensor(leaf.path.key, lacking(aggregateName, leaf));
            }
            break;
        case Origin::Nothing:
            flax::addLeaf(leaf.path, aggregated != m_aggregated.end() ? *aggregated->second : flax::Node(), part);
            break;
        }
    }

    const Folder& m_folder;
    TreePath m_root;
    CheckpointBuilder& m_builder;
    Store m_store;
    bool m_storesEveryChunk = false;
    std::map<std::string, Value> m_strings;
    std::optional<flax::Node> m_aggregate;
    std::map<std::string, const flax::Node*> m_aggregated;
    std::vector<Leaf> m_leaves;
};

} // namespace

void readTree(const Folder& folder, const TreePath& root, CheckpointBuilder& builder)
{
    TreeReader(folder, root, builder).read();
}

} // namespace wscope::orbax
