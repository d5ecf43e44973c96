#include "core/training/model_weights.h"

#include "core/conventions/key_meaning.h"
#include "core/conventions/wrappers.h"

#include <algorithm>
#include <unordered_set>

namespace wscope {
namespace {

/// How surely a tensor is one of the model's weights. Only the best rank that a checkpoint has counts, so that a
/// file of integers, or one with nothing but an average, still has totals.
enum class Rank : std::uint8_t { Never, BesideTheModel, Integers, Copy, Weight };

/// The outermost container, or nothing for a tensor at the top level or in a flat state dict.
std::string_view containerOf(const Tensor& tensor)
{
    return tensor.nesting.size() > 1 ? std::string_view(tensor.key).substr(0, tensor.nesting.front().length) : "";
}

bool isCounter(const Tensor& tensor)
{
    const std::string_view name = lastPart(tensor.key);
    return tensor.elements() == 1 && (name.ends_with("step") || name.ends_with("steps") || name == "epoch" ||
                                      name == "iteration" || name == "n_averaged" || name == "num_updates");
}

Rank rankOf(const Tensor& tensor, bool hasModelContainer)
{
    if (tensor.isCompanion || isBuffer(tensor.key, tensor.shape().size()) || isCounter(tensor)) {
        return Rank::Never;
    }
    const std::string_view container = containerOf(tensor);
    if (hasModelContainer && container.empty()) {
        return Rank::BesideTheModel;
    }
    if (!isFloat(tensor.values->dtype())) {
        return Rank::Integers;
    }
    return !container.empty() && namesCopyOfModel(container) ? Rank::Copy : Rank::Weight;
}

} // namespace

std::vector<bool> modelWeightsOf(const Checkpoint& checkpoint, const ParameterLinks& links,
                                 const std::vector<bool>& chosen)
{
    const std::vector<Tensor>& tensors = checkpoint.tensors;
    const auto isChosen = [&](std::size_t i) { return chosen.empty() || chosen[i]; };
    const bool hasModelContainer = std::ranges::any_of(tensors, [](const Tensor& tensor) {
        return tensor.nesting.size() > 1 && containerOf(tensor) != "master" && isWeightsRoot(containerOf(tensor));
    });
    std::vector<Rank> ranks(tensors.size());
    std::unordered_set<const TensorSource*> seen(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const auto weight = links.parameterOf[i] ? links.parameters[*links.parameterOf[i]].weight : std::nullopt;
        const bool standsForWeight = links.parts[i] == Part::Master && !(weight && isChosen(*weight));
        if (isChosen(i) && (links.parts[i] == Part::Weight || standsForWeight)) {
            ranks[i] = rankOf(tensors[i], hasModelContainer && !standsForWeight);
        }
    }
    const Rank best = ranks.empty() ? Rank::Never : std::ranges::max(ranks);
    std::vector<bool> counted(tensors.size());
    for (std::size_t i = 0; i < tensors.size() && best != Rank::Never; ++i) {
        counted[i] = ranks[i] == best && seen.insert(tensors[i].stored.get()).second;
    }
    return counted;
}

} // namespace wscope
