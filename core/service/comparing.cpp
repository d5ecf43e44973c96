#include "core/service/comparing.h"

#include "core/analysis/compare/value_matching.h"
#include "core/analysis/report/report.h"
#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/service/hosts/client.h"
#include "core/service/large.h"

namespace wscope::service {
namespace {

CheckpointPtr opened(const ComparisonRequest::Side& side, const Job& job)
{
    if (side.checkpoint) {
        return side.checkpoint;
    }
    const CheckpointPtr checkpoint = shareLarge(openCheckpoint(side.location, {.partial = true}, job));
    hosts::remember(checkpoint, {});
    return checkpoint;
}

} // namespace

RunningComparison::RunningComparison(const ComparisonRequest& request, const Job& job)
    : m_left(opened(request.left, job)), m_right(opened(request.right, job))
{
    m_state.comparison = beginComparison(m_left, m_right, request.align, request.tolerance);
    if (const auto hosted = hosts::nameOf(*m_left, *m_right, request.align, request.tolerance)) {
        hosts::remember(m_state.comparison, *hosted);
    }
    m_state.valueChanges = shareLarge(compareValues(*m_state.comparison.left, *m_state.comparison.right));
    m_state.generation = request.generation;
    m_state.parts = std::make_shared<PairParts>(m_state.comparison);
    m_state.vocabulary =
        Lazy<std::vector<std::string>>([sides = Comparison{m_state.comparison.left, m_state.comparison.right}](
                                           const Job&) { return vocabularyOf(sides); });
}

void RunningComparison::measure(const Job& job)
{
    const Comparison comparison = copy().comparison;
    const auto keep = [this](std::size_t pair, PairResult result) {
        const std::scoped_lock lock(m_mutex);
        m_state.comparison.results[pair] = std::move(result);
    };
    const auto hosted = hosts::nameOf(comparison);
    hosted ? hosts::measurePairs(*hosted, comparison, job, keep) : measurePairs(comparison, job, keep);
}

void RunningComparison::conclude(const Job& job)
{
    const Comparison comparison = copy().comparison;
    const auto hosted = hosts::nameOf(comparison);
    // It reads much again, which for a remote side would be a second download.
    if (!hosted && (isRemote(m_left->location) || isRemote(m_right->location))) {
        return;
    }
    auto conclusions =
        shareLarge(hosted ? hosts::conclusions(*hosted, comparison, job) : conclusionsOf(comparison, job));
    const std::scoped_lock lock(m_mutex);
    m_state.conclusions = std::move(conclusions);
}

ComparisonStatePtr RunningComparison::state() const
{
    ComparisonState result = copy();
    result.summary = summaryOf(result.comparison);
    for (const PairResult& pair : result.comparison.results) {
        ++result.counts[pair.status];
    }
    return shareLarge(std::move(result));
}

ComparisonState RunningComparison::copy() const
{
    const std::scoped_lock lock(m_mutex);
    return m_state;
}

AlignOptions matchedByValues(const Checkpoint& left, const Checkpoint& right, AlignOptions options, const Job& job)
{
    const auto hosted = hosts::nameOf(left, right, options, {});
    std::ranges::move(hosted ? hosts::rulesFromValues(*hosted, job) : rulesFromValues(left, right, options, job),
                      std::back_inserter(options.renames));
    return options;
}

std::uint64_t bytesToDownload(const Comparison& comparison)
{
    if (hosts::nameOf(comparison)) {
        return 0;
    }
    const bool left = isRemote(comparison.left->location);
    const bool right = isRemote(comparison.right->location);
    std::uint64_t bytes = 0;
    for (std::size_t pair = 0; (left || right) && pair < comparison.results.size(); ++pair) {
        if (comparison.results[pair].status == Status::Pending) {
            bytes += left ? comparison.leftOf(pair)->bytes() : 0;
            bytes += right ? comparison.rightOf(pair)->bytes() : 0;
        }
    }
    return bytes;
}

PairValues valuesOf(const Tensor* left, const Tensor* right, const PairResult& result)
{
    PairValues sides;
    if (result.realigned) {
        sides.left = Values(result.realigned->left);
        sides.right = Values(result.realigned->right);
    } else {
        sides.left = left != nullptr ? valuesOf(*left) : std::nullopt;
        sides.right = right != nullptr ? valuesOf(*right) : std::nullopt;
    }
    if (sides.left && sides.right && sides.left->shape() == sides.right->shape()) {
        sides.difference = differenceOf(*sides.left, *sides.right);
    }
    return sides;
}

PairValues valuesOf(const ComparisonState& state, std::size_t pair)
{
    const Comparison& comparison = state.comparison;
    PairValues sides = valuesOf(comparison.leftOf(pair), comparison.rightOf(pair), comparison.results[pair]);
    sides.key = comparison.keyOf(pair);
    sides.parts = state.parts->layoutOf(comparison, pair);
    sides.vocabulary = state.vocabulary;
    return sides;
}

PairResult pairResult(const Tensor& left, const Tensor& right, const Tolerance& tolerance, const Job& job)
{
    if (const auto hosted = hosts::nameOfPair(left.values, right.values, hosts::ValuesName::Kind::Difference)) {
        return hosts::measurePair(*hosted, tolerance, job);
    }
    return measurePair(left, right, tolerance, job);
}

std::string report(Comparison comparison, const Job& job)
{
    if (const auto hosted = hosts::nameOf(comparison)) {
        return hosts::report(*hosted, job);
    }
    finishComparison(comparison, job);
    return comparisonReport(comparison, conclusionsOf(comparison, job), job);
}

} // namespace wscope::service
