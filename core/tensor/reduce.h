#pragma once

#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

#include <map>
#include <mutex>

namespace wscope {

/// Measures a tensor, or a pair, on all cores, and joins the stretches in order, which keeps sums repeatable.
/// `Result` has a `+=`. Call it from a parallelFor over many tensors: idle threads then help with the large ones.
template <typename Result, typename Measure>
Result reduceStretches(std::uint64_t elements, const ReadHint& hint, const Job& job, const Measure& measure)
{
    const std::vector<ElementRange> stretches = stretchesOf(elements, hint);
    if (stretches.size() == 1) {
        return measure(stretches[0]);
    }
    Result total{};
    std::mutex mutex;
    std::map<std::size_t, Result> early;
    std::size_t next = 0;
    const auto measureAndJoin = [&](std::size_t i) {
        Result part = measure(stretches[i]);
        const std::scoped_lock lock(mutex);
        early.emplace(i, std::move(part));
        for (; !early.empty() && early.begin()->first == next; ++next) {
            total += early.begin()->second;
            early.erase(early.begin());
        }
    };
    parallelFor(stretches.size(), job, measureAndJoin, workOf(hint));
    return total;
}

} // namespace wscope
