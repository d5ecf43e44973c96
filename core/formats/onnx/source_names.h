#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

namespace wscope::onnx {

/// What a node of the graph does, and to which values.
struct Operation {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    std::string output; // the first
};

/// PyTorch's exporter transposes a linear layer's weight and calls it "onnx::MatMul_41". This gives the name that each
/// such initializer had, going by the bias that is added to its product, or by the scope in its node's name.
std::map<std::string, std::string> sourceNamesOf(const std::vector<Operation>& operations,
                                                 const std::unordered_set<std::string>& stored);

} // namespace wscope::onnx
