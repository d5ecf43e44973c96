#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// What a tensor is for.
enum class Part : std::uint8_t {
    Weight, // of the module: parameters and buffers
    Master, // a full-precision copy that the optimizer updates
    Moment, // optimizer state with a value for each element, or for each row or column
    Other,  // step counts, random state and the like
};

/// One parameter, and the tensors that training keeps for it. Numbers are positions in Checkpoint::tensors.
struct Parameter {
    struct State {
        std::string name; // "exp_avg", "exp_avg_sq", "step", "momentum_buffer"
        std::size_t tensor = 0;
    };

    std::string name; // without the checkpoint's roots: "layers.0.mlp.up.weight"
    std::optional<std::size_t> weight;
    std::optional<std::size_t> master;
    std::vector<State> state;
    bool inferred = false; // the state is keyed by position, and was matched by groups, order and shapes

    std::optional<double> step;
    std::optional<double> learningRate;
    std::optional<double> beta1;
    std::optional<double> beta2;
    std::optional<double> epsilon;
    std::optional<double> weightDecay;

    std::optional<std::size_t> findState(std::string_view stateName) const;
};

struct ParameterLinks {
    std::vector<Parameter> parameters;                     // those with a master weight or with state
    std::vector<Part> parts;                               // by tensor
    std::vector<std::optional<std::uint32_t>> parameterOf; // by tensor; tied names lead to the same parameter
    std::size_t unlinkedStates = 0;                        // parameters' states whose owner is unknown or ambiguous
};

/// Goes by keys, shapes and plain values, so it holds for an edited checkpoint too. It reads the scalar `step`
/// tensors only if `readSteps` is set, which belongs in a job.
ParameterLinks linkParameters(const Checkpoint& checkpoint, bool readSteps = false);

} // namespace wscope
