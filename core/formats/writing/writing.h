#pragma once

#include "core/formats/writing/layout.h"

#include <functional>

/// What the writers share.
namespace wscope {

using TensorList = std::vector<const Tensor*>;

TensorList allTensorsOf(const Checkpoint& checkpoint);
FileLayout literalFile(std::string name, std::string content);
/// Adds to the end of a file.
void appendLiteral(FileLayout& file, std::string bytes);
TensorSlot& appendSlot(FileLayout& file, std::string key, SourcePtr source);

/// Lists as left out every value that `isKept` refuses. A side file's values count as one.
void leaveOutValues(const Checkpoint& checkpoint, std::string_view target,
                    const std::function<bool(const PlainValue&)>& isKept, Layout& layout);
Error cannotHoldDType(std::string_view target, const Tensor& tensor);

/// Fills files in order, starting another when the next tensor would pass the limit. With `shareTies`, a tied name
/// joins its twin's file at no cost.
std::vector<TensorList> splitIntoShards(const TensorList& tensors, const LayoutOptions& options, bool shareTies);

} // namespace wscope
