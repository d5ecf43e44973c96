#pragma once

#include "core/training/parameters.h"

namespace wscope {

struct Share {
    std::string label; // a dtype, or "Weights", "Master weights", "Optimizer moments", "Other"
    std::uint64_t tensors = 0;
    std::uint64_t elements = 0;
    std::uint64_t bytes = 0;
};

/// What a checkpoint, or a part of it, is made of. Tied tensors count once, except in `tensors`.
struct Overview {
    std::uint64_t tensors = 0;
    std::uint64_t parameters = 0; // elements of the weights, or of their master copies where only those exist
    std::uint64_t undecoded = 0;  // quantized weights that are not in that count
    std::uint64_t bytes = 0;
    std::vector<Share> byDType; // largest first
    std::vector<Share> byPart;
    std::string architecture; // from the config or GGUF header, if there is one
    std::optional<std::int64_t> step;
    /// "DCP · 4 ranks · 291 tensors · 1.1 B parameters · 13.2 GB".
    std::string headline;
};

/// `chosen` is by tensor; empty for all.
Overview overviewOf(const Checkpoint& checkpoint, const ParameterLinks& links, const std::vector<bool>& chosen = {});

} // namespace wscope
