#pragma once

#include <string>

namespace wscope::layouts {

/// transformers renames some models as it loads them, and back as it saves them. state_dict() and LoRA adapters have
/// the names in memory, and files the published ones. This gives one name for both, which need be neither.
/// A multimodal model's language model gets the names that it would have alone.
std::string commonNameOf(const std::string& key);

} // namespace wscope::layouts
