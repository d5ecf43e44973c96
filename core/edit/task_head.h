#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope::operations {

/// True for the head that PEFT trains and saves whole for a classifier. A base model has none.
bool isTaskHead(const Checkpoint& adapter, std::string_view key);

/// Makes a base model the adapter's kind of classifier: adds the head's tensors, removes the language-model head, and
/// brings the config's class and labels into line.
void addTaskHead(Checkpoint& base, const Checkpoint& adapter, std::vector<Tensor> head);

} // namespace wscope::operations
