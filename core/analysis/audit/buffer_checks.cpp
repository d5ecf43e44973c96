#include "core/analysis/audit/checks.h"
#include "core/analysis/statistics/search.h"
#include "core/base/numbers.h"
#include "core/conventions/key_meaning.h"
#include "core/tensor/passes.h"

#include <cmath>
#include <fmt/format.h>

namespace wscope::checks {

void negativeVariances(Subject& subject)
{
    const auto isNegative = [&](std::size_t i) {
        return subject.stats[i] && subject.stats[i]->min < 0 && isRunningVariance(subject.keyOf(i));
    };
    subject.reportEach(subject.tensorsWhere(isNegative), [&](std::size_t i) {
        return Finding{.message = fmt::format("{} holds {}, but a variance cannot be negative.", subject.keyOf(i),
                                              formatNumber(subject.stats[i]->min)),
                       .why = "The model loads, and in evaluation the square root makes a NaN of every output.",
                       .remedy = "Estimate the statistics again on some batches, or clamp the tensor at zero.",
                       .element =
                           findElement(subject.checkpoint.tensors[i].values, Sought::Minimum, 0, subject.job.silent()),
                       .repair = offer(repairs::ClampAtZero{})};
    });
}

void brokenPositionIds(Subject& subject)
{
    std::map<std::size_t, Finding> found;
    const auto tables = subject.tensorsWhere([&](std::size_t i) {
        return subject.stats[i] && !subject.explained[i] && lastPart(subject.keyOf(i)) == "position_ids" &&
               isFloat(subject.checkpoint.tensors[i].values->dtype());
    });
    for (const std::size_t i : tables) {
        const TensorSource& source = *subject.checkpoint.tensors[i].values;
        std::uint64_t count = 0;
        std::uint64_t element = 0;
        double value = 0;
        forEachChunkAsDoubles(source, {0, source.elements()}, subject.job.silent(),
                              [&](std::uint64_t first, std::span<const double> values) {
                                  for (std::size_t at = 0; at < values.size(); ++at) {
                                      if (values[at] != std::round(values[at]) && count++ == 0) {
                                          element = first + at;
                                          value = values[at];
                                      }
                                  }
                              });
        if (count > 0) {
            found[i] = {.message = fmt::format("{} has {} not whole, such as {}.", subject.keyOf(i),
                                               countOf(count, "position that is", "positions that are"),
                                               formatNumber(value, 8)),
                        .why = "A merge averaged them as if they were weights. A loader cuts off the fraction, so a "
                               "token gets the position before its own.",
                        .remedy = "Round them, or delete the tensor, which the model can make again.",
                        .element = element,
                        .repair = offer(repairs::SetElement{formatExact(std::round(value))})};
        }
    }
    subject.reportEach(found);
}

} // namespace wscope::checks
