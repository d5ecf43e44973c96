#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

constexpr std::string_view tiedSetting = "config.tie_word_embeddings";

/// A language model's token embedding and its head. The pointers lead into the checkpoint.
struct HeadTie {
    const Tensor* embedding = nullptr;
    const Tensor* head = nullptr; // null if no file holds it
    std::string headKey;          // its key, or the one that transformers would give it
    /// True if a loader fills the head from the embedding. A config that does not say means yes.
    bool isTied = false;
    /// True if the config's class has a head that is the plain embedding when tied. T5 also rescales its outputs.
    bool isCausalModel = false;
};

/// Nothing if the checkpoint has no token embedding.
std::optional<HeadTie> headTieOf(const Checkpoint& checkpoint);

} // namespace wscope
