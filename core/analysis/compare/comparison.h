#pragma once

#include "core/analysis/compare/alignment.h"
#include "core/base/job.h"
#include "core/checkpoint/selection.h"
#include "core/kernels/difference.h"

#include <functional>

namespace wscope {

enum class Status { Pending, Identical, Cast, Close, Changed, Reshaped, OnlyLeft, OnlyRight, Unreadable };

/// As the command line spells it: "identical", "shape", "only_left".
std::string_view nameOf(Status status);
/// Identical, Cast and Close count as no difference; Pending is not known yet.
bool isDifference(Status status);

/// The two sides brought into line: transposed, with rows put back in order, or cut to their common rows.
struct Realigned {
    SourcePtr left;
    SourcePtr right;
    Difference difference;
};

/// How a pair's difference stands to the error that its quantization should give.
enum class QuantizationError { NotJudged, Usual, Excessive };

struct PairResult {
    Status status = Status::Pending;
    std::optional<Difference> difference; // element by element, as stored
    std::string explanation;              // a sentence, where we can say why
    std::shared_ptr<const Realigned> realigned;
    QuantizationError quantizationError = QuantizationError::NotJudged;
    double usualError = 0; // the relative L2 that the quantization should give, if it was judged

    /// The figures that mean most to a person: those after realigning, if that was done. May be null.
    const Difference* figures() const;
};

/// Which total a tensor counts towards.
enum class Total : std::uint8_t { None, Weights, Moments };

struct Comparison {
    CheckpointPtr left;
    CheckpointPtr right;
    Alignment alignment;
    Tolerance tolerance;
    std::vector<PairResult> results; // by pair
    std::vector<Total> leftTotals;   // by tensor
    std::vector<Total> rightTotals;

    const Tensor* leftOf(std::size_t pair) const;
    const Tensor* rightOf(std::size_t pair) const;
    const std::string& keyOf(std::size_t pair) const;
    Total totalOf(std::size_t pair) const;
    /// The values of a pair, brought into line if need be. Both are null unless they are readable and of one shape.
    std::pair<SourcePtr, SourcePtr> sidesOf(std::size_t pair) const;
};

/// Sums over the pairs that have been measured. Each is absent if there is no such pair.
struct ComparisonTotals {
    std::optional<Difference> weights;
    std::optional<Difference> moments;
    /// False if some weights were not read, because an edit left them as they were.
    bool coversAllWeights = true;
};

ComparisonTotals totalsOf(const Comparison& comparison);

/// The structure alone, reading no tensor: pairs that need reading are Pending.
Comparison beginComparison(CheckpointPtr left, CheckpointPtr right, const AlignOptions& options = {},
                           const Tolerance& tolerance = {});
/// Keeps the pairs that `keys` selects on either side, and `drop` on neither.
void selectPairs(Comparison& comparison, const Selection& selection);
/// Works out every pair that is Pending or Reshaped. `onResult` comes from worker threads, in no fixed order.
void measurePairs(const Comparison& comparison, const Job& job,
                  const std::function<void(std::size_t, PairResult)>& onResult);
/// The same, into the comparison itself.
void finishComparison(Comparison& comparison, const Job& job = {});
/// One pair ahead of the rest, for the row that the user is looking at.
PairResult measurePair(const Tensor& left, const Tensor& right, const Tolerance& tolerance, const Job& job = {});

/// "48 of 291 tensors changed, all in self_attn.q_proj and v_proj."
std::string summaryOf(const Comparison& comparison);
/// The pairs that differ although no glob selects either of their keys.
std::vector<std::size_t> differencesOutside(const Comparison& comparison, std::span<const std::string> globs);

struct ValueChange {
    std::string key;
    std::optional<Value> left; // absent if that side lacks the key
    std::optional<Value> right;
};

/// The metadata, config and hyperparameters that differ, in natural order.
std::vector<ValueChange> compareValues(const Checkpoint& left, const Checkpoint& right);

} // namespace wscope
