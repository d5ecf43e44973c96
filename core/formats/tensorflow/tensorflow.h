#pragma once

#include "core/formats/format.h"

/// TensorFlow's tensor bundles: checkpoints, and the variables of a SavedModel.
namespace wscope::tensorflow {

constexpr std::string_view indexExtension = ".index";

/// `prefix` is the location of the index without its extension.
void readBundle(const std::string& prefix, CheckpointBuilder& builder);

Format descriptor();

} // namespace wscope::tensorflow
