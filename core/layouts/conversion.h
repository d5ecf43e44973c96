#pragma once

#include "core/base/job.h"
#include "core/layouts/framework.h"

namespace wscope::layouts {

/// transformers' config for a checkpoint as it was opened, from its own records. Throws, naming --config-from, if they
/// do not suffice.
Value ownConfigOf(const Checkpoint& checkpoint);

enum class Purpose {
    Export,  // every weight has its place and its shape, or the conversion is refused
    Compare, // what has no place keeps its key, and what is absent or of another shape is left for the comparison
};

struct Conversion {
    const Framework* framework = nullptr;
    std::vector<Tensor> tensors;
    std::vector<std::size_t> origins; // by tensor, the position of the one that it was made from
    std::vector<std::size_t> leftOut; // positions of training state and buffers
    std::vector<std::string> notes;
};

/// Gives transformers' keys and shapes for `config`, and changes no value. `opened` is the checkpoint before any
/// selection, whose records the config must agree with. It reads only to compare copies.
Conversion toTransformers(const Checkpoint& checkpoint, const Checkpoint& opened, const Value& config, Purpose purpose,
                          const Job& job);

/// True if its keys or shapes are a training framework's, which transformers cannot load as they are.
bool needsConversion(const Checkpoint& checkpoint);

} // namespace wscope::layouts
