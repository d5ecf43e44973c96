#pragma once

#include "core/tensor/tensor_source.h"

#include <unordered_map>

namespace wscope::pytorch {

/// What `torch.save` wrote before 2017, and some of torchvision's weights still are: a tar archive whose pickle
/// refers to tensors by number.
struct TarContents {
    ByteSourcePtr pickle;
    std::unordered_map<std::int64_t, SourcePtr> tensors;
};

bool isTorchTar(std::string_view head);
TarContents readTorchTar(const ByteSourcePtr& file);

} // namespace wscope::pytorch
