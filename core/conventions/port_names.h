#pragma once

#include "core/checkpoint/checkpoint.h"

/// How Flax, Haiku, Keras, TensorFlow and ONNX name what PyTorch calls a weight and a bias.
namespace wscope {

/// The plain values under this key give the name that a tensor had before an exporter renamed it.
constexpr std::string_view sourceNamesRoot = "source_names";

} // namespace wscope
