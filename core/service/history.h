#pragma once

#include "core/edit/recipe.h"

namespace wscope {

/// A checkpoint as an edit left it, held as what that edit changed. A long history of a large checkpoint keeps these,
/// and only its latest snapshots.
class HistoryStep {
public:
    /// `earlier` is null if `before` is the checkpoint as it was opened.
    HistoryStep(std::shared_ptr<const HistoryStep> earlier, const Checkpoint& before, const TensorIndex& indexOfBefore,
                const Checkpoint& after, Recipe edits);

    Checkpoint rebuild(const Checkpoint& original, const Job& job) const;
    /// From the original to here.
    Recipe recipe() const;

private:
    /// Tensors that the step before had, and then new ones.
    struct Run {
        std::size_t first = 0;
        std::size_t count = 0;
        std::vector<Tensor> added;
    };

    std::vector<const HistoryStep*> fromTheFirst() const;

    std::shared_ptr<const HistoryStep> m_earlier;
    Recipe m_edits;
    std::vector<Run> m_runs;
    std::optional<std::vector<PlainValue>> m_values; // nothing if they are unchanged
    Checkpoint m_rest;
};

} // namespace wscope
