#pragma once

#include "core/analysis/compare/conclusions.h"
#include "core/service/values.h"

#include <map>
#include <mutex>

namespace wscope {

/// A comparison as far as it has got. It never changes; a later state replaces it.
struct ComparisonState {
    Comparison comparison;
    std::string summary;
    std::map<Status, std::size_t> counts;
    std::shared_ptr<const std::vector<ValueChange>> valueChanges;
    std::shared_ptr<const PairParts> parts;
    Lazy<std::vector<std::string>> vocabulary;
    std::shared_ptr<const Conclusions> conclusions; // null until they are drawn
    /// The same for all the states of one alignment, so that a view can tell news from a new subject.
    int generation = 0;
};
using ComparisonStatePtr = std::shared_ptr<const ComparisonState>;

struct ComparisonRequest {
    struct Side {
        std::string location;
        CheckpointPtr checkpoint; // null if it is yet to be opened
    };

    Side left;
    Side right;
    AlignOptions align;
    Tolerance tolerance;
    int generation = 0;
};

/// The two sides of a pair. One that is absent or unreadable has no values.
struct PairValues {
    std::optional<Values> left;
    std::optional<Values> right;
    std::optional<Values> difference; // if both have one shape
    std::string key;
    std::optional<PartLayout> parts;
    Lazy<std::vector<std::string>> vocabulary;
};

namespace service {

/// A comparison that can be asked for its state from one thread while another measures it.
class RunningComparison {
public:
    /// Opens and aligns the sides, and reads no tensor.
    RunningComparison(const ComparisonRequest& request, const Job& job);

    /// Measures the pairs that are left.
    void measure(const Job& job);
    /// Once all are measured, finds where the change lies and its rank.
    void conclude(const Job& job);
    ComparisonStatePtr state() const;
    /// The state's own sides may have been brought into another layout.
    const CheckpointPtr& leftAsStored() const { return m_left; }
    const CheckpointPtr& rightAsStored() const { return m_right; }

private:
    ComparisonState copy() const;

    CheckpointPtr m_left;
    CheckpointPtr m_right;
    mutable std::mutex m_mutex;
    ComparisonState m_state;
};

/// `options` with the rename rules added that the values of its unmatched tensors show.
AlignOptions matchedByValues(const Checkpoint& left, const Checkpoint& right, AlignOptions options, const Job& job);
/// What measuring the pairs that are left would download.
std::uint64_t bytesToDownload(const Comparison& comparison);
/// `result` is the pair's latest. If it has brought the sides into line, so are these.
PairValues valuesOf(const Tensor* left, const Tensor* right, const PairResult& result);
/// The same for a pair of this state, with its parts.
PairValues valuesOf(const ComparisonState& state, std::size_t pair);
/// Measures one pair ahead of the rest.
PairResult pairResult(const Tensor& left, const Tensor& right, const Tolerance& tolerance, const Job& job);
/// The comparison as a page of HTML. It first measures the pairs that are left.
std::string report(Comparison comparison, const Job& job);

} // namespace service

} // namespace wscope
