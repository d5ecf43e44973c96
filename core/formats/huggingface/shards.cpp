#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/opening/file_formats.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace wscope::huggingface {
namespace {

void warn(CheckpointBuilder& builder, std::vector<std::string> keys, std::string_view fault, std::string why)
{
    if (!keys.empty()) {
        std::string message =
            fmt::format("{} {}: {}.", countOf(keys.size(), "tensor is", "tensors are"), fault, listOf(keys));
        builder.addFinding({.check = "index-mismatch",
                            .severity = Severity::Warning,
                            .keys = std::move(keys),
                            .message = std::move(message),
                            .why = std::move(why),
                            .remedy = "Export the checkpoint to a new folder, which writes a true index."});
    }
}

/// Holds what the shards contain against what the index says.
class Reconciler {
public:
    Reconciler(const Value& index, const std::vector<std::string>& files, std::vector<FileContents>& shards)
        : m_index(index), m_shards(shards)
    {
        std::unordered_map<std::string_view, std::size_t> positions;
        for (std::size_t i = 0; i < files.size(); ++i) {
            positions[files[i]] = i;
        }
        m_keys.reserve(index["weight_map"].fields().size());
        for (const auto& [key, file] : index["weight_map"].fields()) {
            m_keys[key].mapped = positions.at(file.text());
        }
        for (std::size_t i = 0; i < shards.size(); ++i) {
            for (const Tensor& tensor : shards[i].builder.checkpoint.tensors) {
                Owners& owners = m_keys[tensor.key];
                owners.used = owners.used && owners.used == owners.mapped ? owners.used : i;
            }
        }
    }

    void moveInto(CheckpointBuilder& builder)
    {
        for (std::size_t i = 0; i < m_shards.size(); ++i) {
            Checkpoint& shard = m_shards[i].builder.checkpoint;
            std::erase_if(shard.tensors, [&](const Tensor& tensor) { return !accept(tensor.key, i); });
            std::erase_if(shard.values, [&](const PlainValue& value) { return !m_valueKeys.insert(value.key).second; });
            builder.absorb(std::move(m_shards[i].builder));
        }
        std::vector<std::string> absent;
        for (const auto& entry : m_index["weight_map"].fields()) {
            const Owners& owners = m_keys.at(entry.first);
            if (const std::optional<Error>& failure = m_shards[*owners.mapped].failure; failure && !owners.used) {
                builder.addLostTensor(entry.first, *failure);
            } else if (!owners.used && !m_valueKeys.contains(entry.first)) {
                absent.push_back(entry.first);
            }
        }
        warn(builder, m_repeated, "stored in more than one shard",
             "The copy that the index names is shown, but transformers takes the one that it reads last.");
        warn(builder, m_unmapped, "stored where the index does not say",
             "Some loaders take every tensor in a shard, and others only what the index lists.");
        warn(builder, absent, "listed in the index but in no shard",
             "transformers only logs a missing weight, and initialises it afresh.");
    }

private:
    struct Owners {
        std::optional<std::size_t> mapped;
        std::optional<std::size_t> used;
        bool repeated = false;
    };

    bool accept(const std::string& key, std::size_t shard)
    {
        Owners& owners = m_keys.at(key);
        if (owners.mapped && m_shards[*owners.mapped].failure) {
            owners.used.reset(); // A stale copy must not stand in for one that is lost.
        }
        if (owners.used != shard) {
            if (!std::exchange(owners.repeated, true)) {
                m_repeated.push_back(key);
            }
            return false;
        }
        if (m_index.isDict() && owners.mapped != shard) {
            m_unmapped.push_back(key);
        }
        return true;
    }

    const Value& m_index;
    std::vector<FileContents>& m_shards;
    std::unordered_map<std::string, Owners> m_keys;
    std::unordered_set<std::string> m_valueKeys;
    std::vector<std::string> m_repeated;
    std::vector<std::string> m_unmapped;
};

/// A model that is saved again in another number of shards can keep its older index. This returns the shards that
/// are there if none of the listed ones is, and nothing otherwise.
std::vector<std::string> shardsUnderStaleIndex(const Folder& folder, const std::string& index,
                                               const std::vector<std::string>& listed)
{
    const auto isThere = [&](const std::string& name) {
        folder.pathOfUntrusted(name, folder.path(index));
        return folder.hasFile(name);
    };
    if (listed.empty() || std::ranges::any_of(listed, isThere)) {
        return {};
    }
    return wholeShardSetIn(folder, index.substr(0, index.find('.')));
}

/// Lists as lost what only the stale index has, since the shards may be of another model.
void addLostKeys(const Value& index, const std::string& where, CheckpointBuilder& builder)
{
    std::vector<std::string> lost;
    const TensorIndex found(builder.checkpoint);
    for (const auto& entry : index["weight_map"].fields()) {
        if (!found.find(entry.first)) {
            lost.push_back(entry.first);
        }
    }
    for (std::string& key : lost) {
        builder.addLostTensor(std::move(key), {ErrorKind::Missing, where, "the index lists tensors that no shard holds",
                                               "download the model again"});
    }
}

} // namespace

void readShards(const Folder& folder, const Weights& weights, CheckpointBuilder& builder)
{
    Value index;
    bool isStale = false;
    std::vector<std::string> files = weights.files;
    if (!weights.index.empty()) {
        index = readJson(*builder.openFile(folder.path(weights.index), FileRole::Index));
        if (!index["weight_map"].isDict()) {
            throw malformed(folder.path(weights.index), "the index has no weight_map");
        }
        files = shardsOf(index);
        if (std::vector<std::string> present = shardsUnderStaleIndex(folder, weights.index, files); !present.empty()) {
            builder.addDamage({ErrorKind::Missing, folder.path(weights.index),
                               fmt::format("the index is stale: it lists {}, but the folder holds {}", listOf(files, 2),
                                           listOf(present, 2)),
                               "remove the index, or export those shards with --partial, which writes a true one"});
            files = std::move(present);
            isStale = true;
        }
    }
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const std::string& file : files) {
        paths.push_back(folder.pathOfUntrusted(file, folder.path(weights.index)));
    }
    std::vector<FileContents> shards = readFiles(paths, builder);
    if (shards.size() == 1 && weights.index.empty()) {
        if (shards.front().failure) {
            throw Error(*shards.front().failure);
        }
        builder.absorb(std::move(shards.front().builder));
        return;
    }
    if (isStale) {
        Reconciler(Value(), files, shards).moveInto(builder);
        addLostKeys(index, folder.path(weights.index), builder);
        return;
    }
    Reconciler(index, files, shards).moveInto(builder);
}

} // namespace wscope::huggingface
