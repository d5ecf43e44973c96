#pragma once

#include "core/checkpoint/checkpoint.h"

#include <map>

namespace wscope {

/// The model that a weights, shard or index file belongs to, in whatever format and shards: "model",
/// "adapter_model", "model.fp16". A name that Hugging Face's libraries do not give belongs to "model".
std::string modelNameOf(std::string_view name);
/// The model that the checkpoint's weights belong to.
std::string modelNameOf(const Checkpoint& checkpoint);

/// The weight and index files of whatever checkpoints are in a local folder, each with its model. Side files and
/// strangers are not among them.
std::map<std::string, std::string> weightFilesIn(const std::string& folder);

/// The data and index files that a checkpoint was opened from, without those that an edit drew on.
std::vector<const CheckpointFile*> ownFilesOf(const Checkpoint& checkpoint);

/// The data files among those, without the training files of a model's folder.
std::vector<const CheckpointFile*> dataFilesOf(const Checkpoint& checkpoint);
bool isOneFile(const Checkpoint& checkpoint);

/// The name of the weights that loaders would no longer take if this local file were added beside them.
std::optional<std::string> weightsHiddenBy(const std::string& path);

} // namespace wscope
