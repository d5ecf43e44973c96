#include "core/checkpoint/selection.h"

#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/checkpoint/glob_set.h"

#include <algorithm>
#include <fmt/format.h>
#include <numeric>

namespace wscope {
namespace {

/// "*norm*" is meant for tensors. Taking config.rms_norm_eps too would silently change what the model computes.
bool anyNames(const std::vector<std::string>& globs, std::string_view key)
{
    return std::ranges::any_of(
        globs, [&](const std::string& glob) { return !glob.starts_with('*') && globSelects(glob, key); });
}

bool anySelects(const GlobSet& globs, const Tensor& tensor)
{
    return globs.selects(tensor.key) || (tensor.isEncoded() && globs.selects(logicalKeyOf(tensor)));
}

std::vector<bool> chosenTensors(const Checkpoint& checkpoint, const Selection& selection, Companions companions)
{
    const std::vector<Tensor>& tensors = checkpoint.tensors;
    const GlobSet keys(selection.keys);
    const GlobSet drop(selection.drop);
    std::vector<bool> chosen;
    chosen.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
        chosen.push_back((selection.keys.empty() || anySelects(keys, tensor)) && !anySelects(drop, tensor));
    }
    const EncodingGroups groups(checkpoint);
    for (std::size_t i = 0; i < tensors.size() && companions == Companions::FollowWeight; ++i) {
        const std::optional<std::size_t> weight = tensors[i].isCompanion ? groups.of(tensors[i]).weight : std::nullopt;
        if (weight && chosen[*weight]) {
            chosen[i] = isNeededByWeight(tensors[i]) || !anySelects(drop, tensors[i]);
        } else if (weight && anySelects(drop, tensors[*weight])) {
            chosen[i] = false;
        }
    }
    return chosen;
}

} // namespace

bool Selection::selects(std::string_view key) const
{
    const auto selectsKey = [&](const std::string& glob) { return globSelects(glob, key); };
    return (keys.empty() || std::ranges::any_of(keys, selectsKey)) && std::ranges::none_of(drop, selectsKey);
}

Checkpoint selected(Checkpoint checkpoint, const Selection& selection, Companions companions)
{
    if (selection.isEverything()) {
        return checkpoint;
    }
    const std::vector<bool> chosen = chosenTensors(checkpoint, selection, companions);
    const Selector selector(selection);
    std::vector<Tensor> kept;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        if (chosen[i]) {
            kept.push_back(std::move(checkpoint.tensors[i]));
        }
    }
    checkpoint.isSubset = checkpoint.isSubset || kept.size() < chosen.size();
    checkpoint.tensors = std::move(kept);
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        return value.origin == ValueOrigin::State ? !selector.selects(value.key) : anyNames(selection.drop, value.key);
    });
    std::erase_if(checkpoint.findings, [&](const Finding& finding) {
        return !finding.keys.empty() &&
               std::ranges::none_of(finding.keys, [&](const std::string& key) { return selector.selects(key); });
    });
    return checkpoint;
}

void requireMatches(const Checkpoint& checkpoint, const Selection& selection)
{
    const GlobSet keys(selection.keys);
    const auto isWanted = [&](const auto& entry) { return keys.selects(entry.key); };
    if (!selection.keys.empty() &&
        std::ranges::none_of(checkpoint.tensors, [&](const Tensor& tensor) { return anySelects(keys, tensor); }) &&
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
