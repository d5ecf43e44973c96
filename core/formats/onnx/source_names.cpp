#include "core/formats/onnx/source_names.h"

#include "core/base/text.h"
#include "core/checkpoint/key.h"
#include "core/conventions/key_meaning.h"

#include <map>
#include <unordered_map>

namespace wscope::onnx {
namespace {

bool isGenerated(std::string_view name)
{
    return name.starts_with("onnx::") || isDigits(name) || (name.starts_with("val_") && isDigits(name.substr(4)));
}

/// "layer1.0.fc" for "/layer1/layer1.0/fc/MatMul": an item of a sequence repeats the sequence's name.
std::string moduleOfScope(std::string_view node)
{
    if (!node.starts_with('/')) {
        return {};
    }
    std::string module;
    std::string_view previous;
    for (const std::string_view part : split(node.substr(0, node.rfind('/')), '/')) {
        const bool repeats = !previous.empty() && part != previous && isUnder(part, previous);
        module = joinKey(module, repeats ? part.substr(previous.size() + 1) : part);
        previous = part;
    }
    return module;
}

} // namespace

std::map<std::string, std::string> sourceNamesOf(const std::vector<Operation>& operations,
                                                 const std::unordered_set<std::string>& stored)
{
    std::unordered_map<std::string_view, std::string_view> biasAddedTo;
    for (const Operation& operation : operations) {
        for (std::size_t i = 0; operation.type == "Add" && operation.inputs.size() == 2 && i < 2; ++i) {
            if (operation.inputs[i].ends_with(".bias") && stored.contains(operation.inputs[i])) {
                biasAddedTo.emplace(operation.inputs[1 - i], operation.inputs[i]);
            }
        }
    }
    std::map<std::string, std::string> names;
    for (const Operation& operation : operations) {
        if (operation.type != "MatMul" || operation.inputs.size() != 2 || !isGenerated(operation.inputs[1]) ||
            !stored.contains(operation.inputs[1])) {
            continue;
        }
        // The exporter keeps one of several equal biases, so a bias may be another module's. The scope is surer.
        std::string module = moduleOfScope(operation.name);
        if (const auto bias = biasAddedTo.find(operation.output);
            bias != biasAddedTo.end() && moduleOf(bias->second).ends_with(module)) {
            module = moduleOf(bias->second);
        }
        if (!module.empty()) {
            names.emplace(operation.inputs[1], module + ".weight");
        }
    }
    return names;
}

} // namespace wscope::onnx
