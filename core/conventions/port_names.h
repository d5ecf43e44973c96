#pragma once

#include <string>
#include <string_view>

/// How Flax, Haiku, Keras, TensorFlow and ONNX name what PyTorch calls a weight and a bias.
namespace wscope {

/// The plain values under this key give the name that a tensor had before an exporter renamed it.
constexpr std::string_view sourceNamesRoot = "source_names";

/// A key with dots between its parts and with a leaf that has a name: "dense.kernel" for "dense/kernel:0", for
/// "dense.kernel.value" and for "dense.vars.0". A PyTorch key stays as it is.
std::string plainSpellingOf(std::string_view key);

/// PyTorch's word for a leaf: "weight" for "kernel", "scale" or "embedding". Any other stays as it is.
std::string_view torchLeafOf(std::string_view leaf);
/// True for a leaf whose last two axes are the inputs and the outputs, where PyTorch has the outputs first.
bool isKernelLeaf(std::string_view leaf);

/// The output of a Constant node of an ONNX graph, as PyTorch's exporter names it.
bool isGraphConstant(std::string_view key);

} // namespace wscope
