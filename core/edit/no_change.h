#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// True if edits left every key, tie, value and element as it was. It compares the elements of edited tensors only
/// where that takes a moment and downloads nothing, and otherwise assumes that they changed.
bool isUnchanged(const Checkpoint& before, const Checkpoint& after, const Job& job = {});

bool isSameValue(const PlainValue& a, const PlainValue& b);

} // namespace wscope
