#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// The text of each token by its id, from a GGUF header or the tokenizer's files. It reads them, so it belongs in a
/// job. It is empty if there are none that can be read, and so is the text of an id that they leave out.
std::vector<std::string> vocabularyOf(const Checkpoint& checkpoint);

} // namespace wscope
