#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wscope {

/// The Hugging Face name of a GGUF tensor of the Llama family, if it has one. `sandwichNorms` is for models such as
/// Gemma 2, which have norms after attention and the MLP too, and so use two names differently.
std::optional<std::string> huggingFaceNameOf(std::string_view ggufKey, bool sandwichNorms);
/// What Phi-3 or Mixtral calls a tensor of that Hugging Face name, where GGUF has one name for both.
std::string otherHuggingFaceNameOf(std::string name);

} // namespace wscope
