#pragma once

#include "core/formats/deepspeed/tag_folder.h"

namespace wscope::deepspeed {

/// What the optimizer keeps for one trainable parameter, as whole tensors.
struct ParameterState {
    std::string name;
    SourcePtr master;
    std::vector<std::pair<std::string, SourcePtr>> moments;
};

struct OptimizerState {
    int stage = 0; // 0 for the bfloat16 optimizer, which does not say
    int ranks = 0;
    std::vector<ParameterState> parameters;
};

/// Joins the ranks' flat buffers, and lists the optimizer's settings as values.
OptimizerState readPartitioned(const TagFolder& tag, const StateFile& model, CheckpointBuilder& builder);
OptimizerState readUniversal(const TagFolder& tag, const StateFile& model, CheckpointBuilder& builder);

/// Lists an inner optimizer's `param_groups` with parameters' names in place of buffers' numbers, and each
/// parameter's `step`, as a plain PyTorch optimizer would have them.
void listSettings(StateFile& file, pickle::Node inner, const BufferLayout& layout, CheckpointBuilder& builder);
void listStep(StateFile& file, pickle::Node step, std::span<const NamedShape> parameters, CheckpointBuilder& builder);
/// The dict with a flat buffer's moments and step.
pickle::Node stateOfBuffer(pickle::Node inner, std::size_t buffer);

} // namespace wscope::deepspeed
