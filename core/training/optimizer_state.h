#pragma once

#include "core/training/parameters.h"

#include <map>

/// Optimizers' state dicts, found by their keys. It all points into the checkpoint.
namespace wscope {

/// What an optimizer keeps under one name or position.
struct StateOwner {
    std::string_view id;
    std::vector<Parameter::State> tensors;
    std::optional<double> step;
    std::string_view group; // its entry in `param_groups`, if that is known
};

struct ParameterGroup {
    std::string_view id;
    std::span<const Value> members; // names or positions
    std::span<const Value> names;   // beside positions, if the optimizer was given named parameters
    std::map<std::string_view, const Value*> settings;
};

struct OptimizerState {
    std::string_view root; // of `state` and `param_groups`
    std::vector<StateOwner> owners;
    std::vector<ParameterGroup> groups;
};

std::vector<OptimizerState> findOptimizers(const Checkpoint& checkpoint);

/// True for the names of state that has the shape of its parameter.
bool isElementwiseState(std::string_view name);
bool isMasterState(std::string_view name);

} // namespace wscope
