#include "core/analysis/compare/comparison.h"

#include "core/analysis/compare/common_layout.h"
#include "core/analysis/compare/explain.h"
#include "core/analysis/compare/logical_pairs.h"
#include "core/analysis/compare/measure.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/encoding.h"
#include "core/checkpoint/glob_set.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/passes.h"
#include "core/training/model_weights.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope {
namespace {

PairResult unreadable(const Error& error)
{
    return {.status = Status::Unreadable, .explanation = fmt::format("Cannot be read: {}.", error.what())};
}

/// Blocks that we cannot decode are still identical if their bytes are.
bool comparesAsBytes(const Tensor& left, const Tensor& right)
{
    return !left.isReadable() && left.dtype() == right.dtype() && left.shape() == right.shape() &&
           left.stored->problem() == nullptr && right.stored->problem() == nullptr;
}

PairResult resultFromStructure(const Tensor* left, const Tensor* right)
{
    if (left == nullptr || right == nullptr) {
        return {.status = left != nullptr ? Status::OnlyLeft : Status::OnlyRight};
    }
    if (comparesAsBytes(*left, *right)) {
        return {};
    }
    for (const Tensor* tensor : {left, right}) {
        if (const Error* problem = tensor->values->problem()) {
            return unreadable(*problem);
        }
    }
    if (left->values->shape() != right->values->shape()) {
        return {.status = Status::Reshaped};
    }
    if (left->values == right->values && left->dtype() == right->dtype()) {
        return {.status = Status::Identical, .difference = Difference{.count = left->values->elements()}};
    }
    return {};
}

PairResult compareBytes(const Tensor& left, const Tensor& right, const Job& job)
{
    const auto bytesOf = [](const Tensor& tensor) {
        return reinterpretSource(tensor.stored, DType::UInt8, {tensor.bytes()});
    };
    const bool equal = measureDifference(*bytesOf(left), *bytesOf(right), {}, job).difference.changed == 0;
    return equal ? PairResult{.status = Status::Identical, .difference = Difference{.count = left.elements()}}
                 : unreadable(*left.values->problem());
}

PairResult compareElements(const Tensor& left, const Tensor& right, const Tolerance& tolerance, const Job& job)
{
    const Measured measured = measureDifference(*left.values, *right.values, tolerance, job);
    PairResult result{.status = Status::Changed, .difference = measured.difference};
    if (measured.difference.changed == 0 && left.dtype() == right.dtype()) {
        result.status = Status::Identical;
    } else if (measured.leftIsCast || measured.rightIsCast) {
        result.status = Status::Cast;
        if (measured.difference.changed == 0) {
            result.explanation =
                fmt::format("The same values, as {} and as {}.", nameOf(left.dtype()), nameOf(right.dtype()));
        } else {
            result.explanation = measured.rightIsCast
                                     ? fmt::format("The right is exactly the left cast to {}.", nameOf(right.dtype()))
                                     : fmt::format("The left is exactly the right cast to {}.", nameOf(left.dtype()));
        }
    } else if (measured.difference.beyondTolerance == 0) {
        result.status = Status::Close;
    }
    return result;
}

std::vector<Total> totalsByTensor(const Checkpoint& checkpoint)
{
    const ParameterLinks links = linkParameters(checkpoint);
    const std::vector<bool> weights = modelWeightsOf(checkpoint, links);
    std::vector<Total> totals(weights.size());
    for (std::size_t i = 0; i < totals.size(); ++i) {
        if (weights[i] || links.parts[i] == Part::Moment) {
            totals[i] = weights[i] ? Total::Weights : Total::Moments;
        }
    }
    return totals;
}

bool needsReading(const PairResult& result)
{
    return result.status == Status::Pending || result.status == Status::Reshaped;
}

} // namespace

std::string_view nameOf(Status status)
{
    constexpr std::array names{"pending", "identical", "cast",       "close",     "changed",
                               "shape",   "only_left", "only_right", "unreadable"};
    return names[static_cast<std::size_t>(status)];
}

bool isDifference(Status status)
{
    return status >= Status::Changed;
}

const Difference* PairResult::figures() const
{
    if (realigned) {
        return &realigned->difference;
    }
    return difference ? &*difference : nullptr;
}

const Tensor* Comparison::leftOf(std::size_t pair) const
{
    const auto tensor = alignment.pairs[pair].left;
    return tensor ? &left->tensors[*tensor] : nullptr;
}

const Tensor* Comparison::rightOf(std::size_t pair) const
{
    const auto tensor = alignment.pairs[pair].right;
    return tensor ? &right->tensors[*tensor] : nullptr;
}

const std::string& Comparison::keyOf(std::size_t pair) const
{
    return wscope::keyOf(alignment.pairs[pair], *left, *right);
}

Total Comparison::totalOf(std::size_t pair) const
{
    const Pair& sides = alignment.pairs[pair];
    if (!sides.left || !sides.right || sides.standsInForTie) {
        return Total::None;
    }
    // A master weight counts where the other side has nothing but that weight.
    return leftTotals[*sides.left] != Total::None ? leftTotals[*sides.left] : rightTotals[*sides.right];
}

std::pair<SourcePtr, SourcePtr> Comparison::sidesOf(std::size_t pair) const
{
    if (const auto& realigned = results[pair].realigned) {
        return {realigned->left, realigned->right};
    }
    const Tensor* one = leftOf(pair);
    const Tensor* other = rightOf(pair);
    if (one == nullptr || other == nullptr || !one->isReadable() || !other->isReadable() ||
        one->values->shape() != other->values->shape()) {
        return {};
    }
    return {one->values, other->values};
}

ComparisonTotals totalsOf(const Comparison& comparison)
{
    ComparisonTotals totals;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        const Total total = comparison.totalOf(i);
        const Difference* figures = comparison.results[i].figures();
        if (total == Total::None || figures == nullptr) {
            continue;
        }
        std::optional<Difference>& sum = total == Total::Weights ? totals.weights : totals.moments;
        sum = sum.value_or(Difference{}) += *figures;
        if (total == Total::Weights && comparison.leftOf(i)->values == comparison.rightOf(i)->values) {
            totals.coversAllWeights = false;
        }
    }
    return totals;
}

Comparison beginComparison(CheckpointPtr left, CheckpointPtr right, const AlignOptions& options,
                           const Tolerance& tolerance)
{
    Comparison comparison{.left = std::move(left), .right = std::move(right), .tolerance = tolerance};
    // Rules and roots are written for the keys as they are stored.
    const bool isAsStored = !options.renames.empty() || !options.leftRoot.empty() || !options.rightRoot.empty();
    const std::vector<std::string> notes =
        isAsStored ? std::vector<std::string>() : bringIntoOneLayout(comparison.left, comparison.right);
    comparison.alignment = align(*comparison.left, *comparison.right, options);
    comparison.alignment.notes.insert(comparison.alignment.notes.begin(), notes.begin(), notes.end());
    dropCompanions(comparison.alignment, *comparison.left, *comparison.right);
    pairTiedNames(comparison.alignment, *comparison.left, *comparison.right);
    comparison.leftTotals = totalsByTensor(*comparison.left);
    comparison.rightTotals = totalsByTensor(*comparison.right);
    for (std::size_t i = 0; i < comparison.alignment.pairs.size(); ++i) {
        comparison.results.push_back(resultFromStructure(comparison.leftOf(i), comparison.rightOf(i)));
    }
    return comparison;
}

void selectPairs(Comparison& comparison, const Selection& selection)
{
    const GlobSet wanted(selection.keys);
    const GlobSet dropped(selection.drop);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        const std::string& key = comparison.keyOf(i);
        const std::string other =
            logicalKeyOf(comparison.leftOf(i) != nullptr ? *comparison.leftOf(i) : *comparison.rightOf(i));
        if ((wanted.isEmpty() || wanted.selects(key) || wanted.selects(other)) && !dropped.selects(key) &&
            !dropped.selects(other)) {
            std::swap(comparison.alignment.pairs[kept], comparison.alignment.pairs[i]);
            std::swap(comparison.results[kept++], comparison.results[i]);
        }
    }
    comparison.alignment.pairs.resize(kept);
    comparison.results.resize(kept);
}

PairResult measurePair(const Tensor& left, const Tensor& right, const Tolerance& tolerance, const Job& job)
{
    PairResult result = resultFromStructure(&left, &right);
    try {
        if (result.status == Status::Pending) {
            result = comparesAsBytes(left, right) ? compareBytes(left, right, job)
                                                  : compareElements(left, right, tolerance, job);
        }
        if (result.status == Status::Changed || result.status == Status::Close || result.status == Status::Reshaped) {
            explainDifference(left, right, result, job.silent());
        }
        return result;
    } catch (const Error& error) {
        job.throwIfStopped();
        return unreadable(error);
    }
}

void measurePairs(const Comparison& comparison, const Job& job,
                  const std::function<void(std::size_t, PairResult)>& onResult)
{
    std::vector<std::size_t> pending;
    std::vector<const TensorSource*> sources;
    bool needsTiles = false; // to try a transposition, where the shapes differ
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        if (needsReading(comparison.results[i])) {
            pending.push_back(i);
            sources.insert(sources.end(), {comparison.leftOf(i)->values.get(), comparison.rightOf(i)->values.get()});
            needsTiles = needsTiles || comparison.results[i].status != Status::Pending;
        }
        if (comparison.results[i].status == Status::Pending) {
            bytes += comparison.leftOf(i)->values->bytes() + comparison.rightOf(i)->values->bytes();
        }
    }
    job.beginStage("Comparing", bytes);
    const auto measureOne = [&](std::size_t i) {
        onResult(pending[i], measurePair(*comparison.leftOf(pending[i]), *comparison.rightOf(pending[i]),
                                         comparison.tolerance, job));
    };
    parallelFor(pending.size(), job, measureOne, needsTiles ? Work::Computing : workOf(sources, job));
}

void finishComparison(Comparison& comparison, const Job& job)
{
    measurePairs(comparison, job,
                 [&](std::size_t pair, PairResult result) { comparison.results[pair] = std::move(result); });
}

std::vector<std::size_t> differencesOutside(const Comparison& comparison, std::span<const std::string> globs)
{
    const GlobSet inside(globs);
    const auto isOutside = [&](const Tensor* tensor) {
        return tensor == nullptr || (!inside.selects(tensor->key) && !inside.selects(logicalKeyOf(*tensor)));
    };
    std::vector<std::size_t> pairs;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        if (isDifference(comparison.results[i].status) && isOutside(comparison.leftOf(i)) &&
            isOutside(comparison.rightOf(i))) {
            pairs.push_back(i);
        }
    }
    return pairs;
}

} // namespace wscope
