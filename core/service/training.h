#pragma once

#include "core/service/snapshot.h"
#include "core/service/values.h"

namespace wscope {

/// One parameter as training sees it.
struct ParameterState {
    struct Item {
        std::string name; // "weight", "master", "exp_avg" or "Adam update"
        std::string key;  // empty for the update, which is computed
        Values values;
        Stats stats;
    };

    Parameter parameter;
    std::vector<Item> items;
    std::optional<double> updateRatio; // the L2 norm of the update over that of the weight
    std::string formula;               // of the update
};

namespace service {

/// `tensor` is the position of the weight, or of any part of its state.
ParameterState parameterState(const Snapshot& snapshot, std::uint32_t tensor, const Job& job);

} // namespace service

} // namespace wscope
