#pragma once

#include "core/analysis/statistics/stats.h"
#include "core/checkpoint/checkpoint.h"

#include <functional>

namespace wscope {

/// Terms separated by spaces, all of which must hold; "-" before one negates it.
///   text        the key contains it, in any letter case      *.bias      a glob
///   dtype:bf16  shape:768x3072  has:nan  has:inf  has:zero
///   size>100MB  params>=1M  rank=2  std<0.01  (also min, max, absmax, mean, l2, and zeros as a share)
class TensorFilter {
public:
    /// Throws ErrorKind::Invalid for a term that cannot be read, saying how to write it.
    explicit TensorFilter(std::string_view text = {});

    bool isEmpty() const { return m_terms.empty(); }
    /// If so, the result changes as the scan goes on: without statistics, such a term does not hold.
    bool needsStats() const;
    bool matches(const Tensor& tensor, const Stats* stats) const;
    /// For a plain value, which only text and globs can match.
    bool matchesKey(std::string_view key) const;

private:
    struct Term {
        std::function<bool(std::string_view)> onKey;
        std::function<bool(const Tensor&)> onTensor;
        std::function<bool(const Stats&)> onStats;
        bool negated = false;
    };
    static Term parseTerm(std::string_view word);

    std::vector<Term> m_terms;
};

} // namespace wscope
