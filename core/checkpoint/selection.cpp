#include "core/checkpoint/selection.h"

#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <numeric>

namespace wscope {
namespace {

bool anySelects(const std::vector<std::string>& globs, std::string_view key)
{
    return std::ranges::any_of(globs, [&](const std::string& glob) { return globSelects(glob, key); });
}

/// "*norm*" is meant for tensors. Taking config.rms_norm_eps too would silently change what the model computes.
bool anyNames(const std::vector<std::string>& globs, std::string_view key)
{
    return std::ranges::any_of(
        globs, [&](const std::string& glob) { return !glob.starts_with('*') && globSelects(glob, key); });
}

} // namespace

bool Selection::selects(std::string_view key) const
{
    return (keys.empty() || anySelects(keys, key)) && !anySelects(drop, key);
}

Checkpoint selected(Checkpoint checkpoint, const Selection& selection)
{
    if (selection.isEverything()) {
        return checkpoint;
    }
    if (std::erase_if(checkpoint.tensors, [&](const Tensor& tensor) { return !selection.selects(tensor.key); }) > 0) {
        checkpoint.isSubset = true;
    }
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        return value.origin == ValueOrigin::State ? !selection.selects(value.key) : anyNames(selection.drop, value.key);
    });
    std::erase_if(checkpoint.findings, [&](const Finding& finding) {
        return !finding.keys.empty() &&
               std::ranges::none_of(finding.keys, [&](const std::string& key) { return selection.selects(key); });
    });
    return checkpoint;
}

void requireMatches(const Checkpoint& checkpoint, const Selection& selection)
{
    const auto isWanted = [&](const auto& entry) { return anySelects(selection.keys, entry.key); };
    if (!selection.keys.empty() && std::ranges::none_of(checkpoint.tensors, isWanted) &&
        std::ranges::none_of(checkpoint.values, isWanted)) {
        throw Error(ErrorKind::Invalid, checkpoint.location, "no key matches " + listOf(selection.keys),
                    checkpoint.tensors.empty() ? ""
                                               : fmt::format("its keys are such as '{}', and * stands for any text",
                                                             checkpoint.tensors.front().key));
    }
}

std::vector<std::size_t> naturalOrder(const Checkpoint& checkpoint)
{
    std::vector<std::size_t> order(checkpoint.tensors.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, naturalLess, [&](std::size_t i) -> std::string_view { return checkpoint.tensors[i].key; });
    return order;
}

} // namespace wscope
