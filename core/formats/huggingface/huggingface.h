#pragma once

#include "core/formats/format.h"

/// A model's folder: one file or an index of shards, with its config and perhaps a Trainer's state.
namespace wscope::huggingface {

/// The files that together hold one copy of a model.
struct Weights {
    std::string index;              // if there is one
    std::vector<std::string> files; // otherwise

    bool operator==(const Weights&) const = default;
};

/// The weights that a loader would take, or with `chosen`, those that this file belongs to.
std::optional<Weights> findWeights(const Folder& folder, const std::string& chosen);
/// The shards that an index names, in natural order, each once.
std::vector<std::string> shardsOf(const Value& index);
/// The weights file or index that a loader takes now, and would pass over if a file of this name were added.
std::optional<std::string> weightsHiddenBy(const Folder& folder, std::string_view name);
/// The numbered shards with this stem, if the folder has exactly one whole set of them.
std::vector<std::string> wholeShardSetIn(const Folder& folder, std::string_view stem);

bool isIndexName(std::string_view name);
/// True for the names that transformers, diffusers and PEFT give to weights, shards and indexes.
bool isWeightsName(std::string_view name);

bool recognises(const Folder& folder, const std::string& chosen);
void read(const Folder& folder, const std::string& chosen, CheckpointBuilder& builder);

/// Reads the shards, and settles by the index which copy of a repeated tensor counts.
void readShards(const Folder& folder, const Weights& weights, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::huggingface
