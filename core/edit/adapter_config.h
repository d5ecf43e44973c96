#pragma once

#include "core/checkpoint/checkpoint.h"

/// What a PEFT adapter's config says about merging it.
namespace wscope::operations {

/// None if adapter_config.json lacks it.
const Value& adapterSetting(const Checkpoint& adapter, const std::string& name);
/// Refuses an adapter whose effect is not a plain update of the base model's weights.
void requireMergeable(const Checkpoint& adapter);
/// True if it trains a head or a copy of the embedding, either of which leaves the other as it was.
bool partsHeadFromEmbedding(const Checkpoint& adapter);

} // namespace wscope::operations
