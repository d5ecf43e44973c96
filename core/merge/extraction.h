#pragma once

#include "core/base/job.h"
#include "core/checkpoint/selection.h"

namespace wscope {

struct ExtractionOptions {
    std::size_t rank = 16;
    Selection selection;                     // by the tuned model's keys
    std::uint64_t memoryBytes = 512'000'000; // for finding singular vectors
};

struct Extraction {
    enum class Way { LowRank, Whole, LeftOut };

    struct Change {
        std::string key;
        Way way = Way::LowRank;
        double size = 0;    // its L2 norm
        double kept = 0;    // the share of its sum of squares that the adapter holds
        std::string reason; // a clause, if it is left out
    };

    Checkpoint adapter; // as PEFT saves one; its factors are in memory
    std::vector<Change> changes;

    /// "Rank 8 keeps 93% of the change in 210 matrices. 61 tensors go along whole."
    std::string summary() const;
};

/// "low_rank", "whole" or "left_out".
std::string_view nameOf(Extraction::Way way);

/// The LoRA adapter of that rank that brings `base` nearest to `tuned`. Refuses models whose keys or shapes differ.
Extraction extractAdapter(const Checkpoint& base, const Checkpoint& tuned, const ExtractionOptions& options,
                          const Job& job = {});

} // namespace wscope
