#pragma once

#include "core/analysis/statistics/stats_cache.h"
#include "core/training/parameters.h"

#include <functional>

namespace wscope::checks {

/// What the checks look at, and what they have found.
struct Subject {
    const Checkpoint& checkpoint;
    const Job& job;
    ParameterLinks links;
    std::vector<std::optional<Stats>> stats; // by tensor; empty before the scan
    std::vector<Finding> findings;

    bool isWeight(std::size_t tensor) const;
    /// A floating-point weight, scanned, that training should have shaped: no mask or running statistic.
    bool isLearned(std::size_t tensor) const;
    std::vector<std::size_t> tensorsWhere(const std::function<bool(std::size_t)>& holds) const;
    std::vector<std::string> keysOf(std::span<const std::size_t> tensors) const;
    /// A finding for each of the first few tensors, and one for all the rest: a diverged run has thousands.
    void reportEach(std::span<const std::size_t> tensors, const std::function<Finding(std::size_t)>& describe);
};

bool isMask(const Tensor& tensor, const Stats& stats);

// From the index alone.
void emptyWeights(Subject& subject);
void missingLayers(Subject& subject);
void dangerousGlobals(Subject& subject);
void configDType(Subject& subject);
void wrapperPrefixes(Subject& subject);
void missingScales(Subject& subject);
void quantizationMismatches(Subject& subject);
void unknownQuantization(Subject& subject);

// From the statistics.
/// Returns, by tensor, the weights that have one, whose values need no finding of their own.
std::vector<bool> faultyCompanions(Subject& subject);
void notFinite(Subject& subject);
void negativeSecondMoments(Subject& subject);
void oddOnesAmongPeers(Subject& subject);
void untrainedAdapter(Subject& subject);
void halvable(Subject& subject);
void beyondFloat16(Subject& subject);

// By reading again.
void masterWeights(Subject& subject);
void replicas(Subject& subject);
void untrainedRows(Subject& subject);

} // namespace wscope::checks
