#pragma once

#include "core/analysis/audit/check_table.h"
#include "core/analysis/audit/repair.h"
#include "core/analysis/audit/stacks.h"
#include "core/analysis/statistics/stats_cache.h"
#include "core/training/optimizer_state.h"

#include <functional>
#include <unordered_set>

namespace wscope::checks {

/// What the checks look at, and what they have found. A tensor is its position in the checkpoint.
struct Subject {
    /// A check with more findings than this keeps half as many, and one for all the rest.
    static constexpr std::size_t mostApart = 20;
    static constexpr std::size_t mostPeers = 6;

    const Checkpoint& checkpoint;
    const Job& job;
    Needs depth = Needs::Index; // of this audit
    ParameterLinks links = linkParameters(checkpoint);
    Structure structure{checkpoint, links};

    std::vector<Finding> findings = checkpoint.findings;
    std::vector<std::string> notChecked;
    /// By tensor: an earlier error or warning names it, so that one cause gives one finding.
    std::vector<bool> explained = std::vector<bool>(checkpoint.tensors.size());
    std::unordered_set<std::string> absentKeys; // the same, for keys that have no tensor

    // These are empty before the scan.
    const StatsCache* cache = nullptr;
    std::vector<const Stats*> stats; // by tensor; null if it was not scanned
    std::vector<OptimizerState> optimizers;
    /// The learned tensors of each role and rank, in natural order. Errors are found before it is filled.
    std::vector<std::vector<std::size_t>> roles;
    std::vector<std::uint32_t> rolePositions; // by tensor

    void takeStatistics(const StatsCache& scanned);
    void groupByRole();

    const std::string& keyOf(std::size_t tensor) const { return checkpoint.tensors[tensor].key; }
    /// Of the values, so a quantized weight has the shape that it decodes to.
    const Shape& shapeOf(std::size_t tensor) const { return checkpoint.tensors[tensor].values->shape(); }
    /// False for a placeholder, for integers, which may be packed, and for a weight that we cannot decode.
    bool hasShape(std::size_t tensor) const;
    bool isWeight(std::size_t tensor) const;
    /// A floating-point weight, scanned, that training should have shaped: no mask or running statistic.
    bool isLearned(std::size_t tensor) const;
    const std::vector<std::size_t>& roleOfTensor(std::size_t learned) const { return roles[rolePositions[learned]]; }

    /// False for a selection, an adapter, a rank's piece or a damaged checkpoint, which may lack anything.
    bool isWhole() const;
    bool hasFound(std::string_view check) const;
    /// The one with the most rows first.
    std::vector<std::size_t> tokenEmbeddings() const;
    /// By layer of a declared stack, what the config says of that layer in particular.
    std::vector<std::string> declaredKindsOf(const Stack& stack) const;

    /// In the natural order of their keys.
    std::vector<std::size_t> tensorsWhere(const std::function<bool(std::size_t)>& holds) const;
    std::vector<std::vector<std::size_t>> byLayer(std::span<const std::size_t> tensors) const;
    std::vector<std::string> keysOf(std::span<const std::size_t> tensors) const;
    /// The first few.
    std::vector<std::string> peerKeysOf(std::span<const std::size_t> tensors) const;

    /// A finding for each of the first few tensors, and one for all the rest: a diverged run has thousands.
    /// Each tensor's key is put before those that its finding has.
    void reportEach(std::span<const std::size_t> tensors, const std::function<Finding(std::size_t)>& describe);
    void reportEach(const std::map<std::size_t, Finding>& byTensor);
};

bool isMask(const Tensor& tensor, const Stats& stats);

Finding findingForTheRest(Finding like, std::vector<std::string> keys);

template <typename Action>
std::shared_ptr<const Repair> offer(Action action)
{
    return std::make_shared<const Repair>(Repair{std::move(action)});
}

} // namespace wscope::checks
