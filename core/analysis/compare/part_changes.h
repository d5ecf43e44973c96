#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/conventions/part_layout.h"

namespace wscope {

struct PartChange {
    std::size_t pair = 0;
    PartKind kind = PartKind::Heads;
    std::uint64_t index = 0;
    std::string label;
    Difference change;
};

/// A change that is not finite ranks above every other.
double sizeOf(const Difference& change);

/// Finds the parts of a comparison's pairs from the config of either side, the right first.
class PairParts {
public:
    explicit PairParts(const Comparison& comparison) : m_left(*comparison.left), m_right(*comparison.right) {}

    /// `comparison` is any state of the one that this was made for.
    std::optional<PartLayout> layoutOf(const Comparison& comparison, std::size_t pair) const;

private:
    PartFinder m_left;
    PartFinder m_right;
};

/// The right side's, or else the left's.
std::vector<std::string> vocabularyOf(const Comparison& comparison);

/// By pair, the parts of each one that differs, the most changed first. An embedding gives its top hundred rows.
std::vector<std::vector<PartChange>> partChangesOf(const Comparison& comparison, const Job& job);

} // namespace wscope
