#include "core/service/history.h"

#include "core/edit/no_change.h"

#include <algorithm>

namespace wscope {
namespace {

bool isSame(const Tensor& a, const Tensor& b)
{
    return a.stored == b.stored && a.values == b.values && a.encoding == b.encoding && a.key == b.key &&
           a.nesting == b.nesting && a.isCompanion == b.isCompanion && a.isPickledArray == b.isPickledArray;
}

} // namespace

HistoryStep::HistoryStep(std::shared_ptr<const HistoryStep> earlier, const Checkpoint& before,
                         const TensorIndex& indexOfBefore, const Checkpoint& after, Recipe edits)
    : m_earlier(std::move(earlier)), m_edits(std::move(edits)), m_runs(1), m_rest(after)
{
    for (const Tensor& tensor : after.tensors) {
        Run& run = m_runs.back();
        const std::size_t next = run.first + run.count;
        if (run.added.empty() && next < before.tensors.size() && isSame(before.tensors[next], tensor)) {
            ++run.count;
        } else if (const auto old = indexOfBefore.find(tensor.key); old && isSame(before.tensors[*old], tensor)) {
            m_runs.push_back({*old, 1});
        } else {
            run.added.push_back(tensor);
        }
    }
    if (!std::ranges::equal(before.values, after.values, isSameValue)) {
        m_values = after.values;
    }
    m_rest.tensors = std::vector<Tensor>();
    m_rest.values = std::vector<PlainValue>();
}

std::vector<const HistoryStep*> HistoryStep::fromTheFirst() const
{
    std::vector<const HistoryStep*> steps;
    for (const HistoryStep* step = this; step != nullptr; step = step->m_earlier.get()) {
        steps.push_back(step);
    }
    std::ranges::reverse(steps);
    return steps;
}

Checkpoint HistoryStep::rebuild(const Checkpoint& original, const Job& job) const
{
    std::vector<const Tensor*> tensors(original.tensors.size());
    std::ranges::transform(original.tensors, tensors.begin(), [](const Tensor& tensor) { return &tensor; });
    const std::vector<PlainValue>* values = &original.values;
    for (const HistoryStep* step : fromTheFirst()) {
        job.throwIfStopped();
        std::vector<const Tensor*> next;
        for (const Run& run : step->m_runs) {
            std::ranges::copy(std::span(tensors).subspan(run.first, run.count), std::back_inserter(next));
            std::ranges::transform(run.added, std::back_inserter(next), [](const Tensor& tensor) { return &tensor; });
        }
        tensors = std::move(next);
        values = step->m_values ? &*step->m_values : values;
    }
    Checkpoint checkpoint = m_rest;
    checkpoint.values = *values;
    checkpoint.tensors.reserve(tensors.size());
    std::ranges::transform(tensors, std::back_inserter(checkpoint.tensors),
                           [](const Tensor* tensor) { return *tensor; });
    return checkpoint;
}

Recipe HistoryStep::recipe() const
{
    Recipe all;
    for (const HistoryStep* step : fromTheFirst()) {
        all.insert(all.end(), step->m_edits.begin(), step->m_edits.end());
    }
    return all;
}

} // namespace wscope
