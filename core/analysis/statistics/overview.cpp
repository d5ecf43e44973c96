#include "core/analysis/statistics/overview.h"

#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "core/training/model_weights.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope {
namespace {

std::string architectureOf(const Checkpoint& checkpoint)
{
    for (const char* key : {"config.architectures", "config.model_type", "general.architecture", "config.architecture",
                            "adapter_config.peft_type"}) {
        if (const PlainValue* found = checkpoint.findValue(key)) {
            const Value& name = found->value.items().empty() ? found->value : found->value.items().front();
            if (name.isText()) {
                return name.display(80);
            }
        }
    }
    return {};
}

std::optional<std::int64_t> stepOf(const Checkpoint& checkpoint)
{
    for (const char* key : {"global_step", "global_steps", "trainer_state.global_step", "step", "trainer.step",
                            "train_state.step", "iteration", "iter_num"}) {
        if (const PlainValue* found = checkpoint.findValue(key); found != nullptr && found->value.integer()) {
            return found->value.integer();
        }
    }
    return std::nullopt;
}

/// A quantized weight and its companions count under their scheme.
Share& dtypeShareOf(const Tensor& tensor, std::vector<Share>& shares)
{
    if (!tensor.encoding) {
        return shares[static_cast<std::size_t>(tensor.dtype())];
    }
    const auto schemes = shares.begin() + std::ssize(allDTypes());
    const auto found = std::ranges::find(schemes, shares.end(), tensor.encoding->label, &Share::label);
    return found != shares.end() ? *found : shares.emplace_back(Share{tensor.encoding->label});
}

/// Packed codes do not show how many weights they hold.
bool isCountable(const Tensor& tensor)
{
    return !tensor.isEncoded() || tensor.encoding->state == Encoding::State::Decoded;
}

void keepLargestFirst(std::vector<Share>& shares)
{
    std::erase_if(shares, [](const Share& share) { return share.tensors == 0; });
    std::ranges::stable_sort(shares, std::greater(), &Share::bytes);
}

} // namespace

Overview overviewOf(const Checkpoint& checkpoint, const ParameterLinks& links, const std::vector<bool>& chosen)
{
    Overview overview{.byPart = {{"Weights"}, {"Master weights"}, {"Optimizer moments"}, {"Other"}},
                      .architecture = architectureOf(checkpoint),
                      .step = stepOf(checkpoint)};
    for (const DTypeInfo& info : allDTypes()) {
        overview.byDType.push_back({std::string(info.name)});
    }
    const auto isChosen = [&](std::size_t i) { return chosen.empty() || chosen[i]; };
    const std::vector<bool> weights = modelWeightsOf(checkpoint, links, chosen);
    std::unordered_set<const TensorSource*> seen;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (!isChosen(i)) {
            continue;
        }
        const bool isFirst = seen.insert(tensor.stored.get()).second;
        const Part part = links.parts[i];
        for (Share* share :
             {&dtypeShareOf(tensor, overview.byDType), &overview.byPart[static_cast<std::size_t>(part)]}) {
            ++share->tensors;
            share->elements += isFirst ? logicalElementsOf(tensor) : 0;
            share->bytes += isFirst ? tensor.bytes() : 0;
        }
        ++overview.tensors;
        overview.undecoded += isCountable(tensor) ? 0 : 1;
        overview.bytes += isFirst ? tensor.bytes() : 0;
        overview.parameters += weights[i] && isCountable(tensor) ? logicalElementsOf(tensor) : 0;
    }
    keepLargestFirst(overview.byDType);
    std::erase_if(overview.byPart, [](const Share& share) { return share.tensors == 0; });

    overview.headline = checkpoint.description;
    if (checkpoint.ranks > 0) {
        overview.headline += " · " + countOf(static_cast<std::uint64_t>(checkpoint.ranks), "rank");
    }
    overview.headline += " · " + countOf(overview.tensors, "tensor");
    if (overview.parameters > 0) {
        overview.headline +=
            fmt::format(" · {} parameter{}", formatCount(overview.parameters), overview.parameters == 1 ? "" : "s");
    }
    if (overview.undecoded > 0) {
        overview.headline += fmt::format(" {} {} not decoded", overview.parameters > 0 ? "and" : "·",
                                         countOf(overview.undecoded, "weight"));
    }
    overview.headline += " · " + formatBytes(overview.bytes);
    return overview;
}

} // namespace wscope
