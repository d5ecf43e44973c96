#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"

#include <fmt/format.h>

namespace wscope::checks {

bool isMask(const Tensor& tensor, const Stats& stats)
{
    const bool isAdditive = stats.zero > 0 && stats.zero + stats.negativeInf == stats.count && stats.negativeInf > 0;
    return wscope::isMask(tensor.key, tensor.shape().size()) || (isAdditive && lastPart(tensor.key) != "weight");
}

bool Subject::isWeight(std::size_t tensor) const
{
    return links.parts[tensor] == Part::Weight || links.parts[tensor] == Part::Master;
}

bool Subject::isLearned(std::size_t tensor) const
{
    const Tensor& candidate = checkpoint.tensors[tensor];
    return isWeight(tensor) && !candidate.isCompanion && stats[tensor] && stats[tensor]->count > 0 && isFloat(candidate.values->dtype()) &&
           !isMask(candidate, *stats[tensor]) && !isBuffer(candidate.key, candidate.shape().size());
}

std::vector<std::size_t> Subject::tensorsWhere(const std::function<bool(std::size_t)>& holds) const
{
    std::vector<std::size_t> tensors;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        job.throwIfStopped();
        if (holds(i)) {
            tensors.push_back(i);
        }
    }
    std::ranges::sort(tensors, naturalLess,
                      [&](std::size_t i) -> std::string_view { return checkpoint.tensors[i].key; });
    return tensors;
}

std::vector<std::string> Subject::keysOf(std::span<const std::size_t> tensors) const
{
    std::vector<std::string> keys;
    for (const std::size_t tensor : tensors) {
        keys.push_back(checkpoint.tensors[tensor].key);
    }
    return keys;
}

void Subject::reportEach(std::span<const std::size_t> tensors, const std::function<Finding(std::size_t)>& describe)
{
    constexpr std::size_t mostApart = 20;
    const std::size_t apart = tensors.size() <= mostApart ? tensors.size() : mostApart / 2;
    for (const std::size_t tensor : tensors.first(apart)) {
        findings.push_back(describe(tensor));
        findings.back().keys.insert(findings.back().keys.begin(), checkpoint.tensors[tensor].key);
    }
    if (apart < tensors.size()) {
        Finding rest = findings.back();
        rest.keys = keysOf(tensors.subspan(apart));
        rest.message =
            fmt::format("The same holds for {}: {}.", countOf(rest.keys.size(), "more tensor"), listOf(rest.keys));
        rest.element.reset();
        findings.push_back(std::move(rest));
    }
}

} // namespace wscope::checks
