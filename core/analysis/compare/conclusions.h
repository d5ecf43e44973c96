#pragma once

#include "core/analysis/compare/part_changes.h"
#include "core/analysis/spectra/spectrum.h"

namespace wscope {

/// What a fine-tune changed: where in the model, in which parts, and with what rank.
struct Conclusions {
    struct Rank {
        std::size_t pair = 0;
        Spectrum spectrum; // of right − left
    };

    std::vector<std::vector<PartChange>> partsByPair;
    /// By PartKind, the most changed of the whole model, up to a hundred.
    std::array<std::vector<PartChange>, 3> leading{};
    /// Of the few matrices inside layers that moved furthest in L2.
    std::vector<Rank> ranks;
    /// A few sentences to follow the summary. It is empty if no weight changed.
    std::string text;
};

/// For a comparison that is measured. It reads the tensors with parts, and a few matrices, again.
Conclusions conclusionsOf(const Comparison& comparison, const Job& job);

} // namespace wscope
