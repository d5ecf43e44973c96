#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/training/optimizer_state.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

std::optional<double> stepOf(const Subject& subject, const StateOwner& owner)
{
    const auto step = std::ranges::find(owner.tensors, "step", &Parameter::State::name);
    if (step != owner.tensors.end() && subject.stats[step->tensor] && subject.stats[step->tensor]->finite() == 1) {
        return subject.stats[step->tensor]->min;
    }
    return owner.step;
}

/// The weight that a tensor of state belongs to, if that is known.
std::optional<std::size_t> weightOf(const Subject& subject, std::size_t state)
{
    const std::optional<std::uint32_t> parameter = subject.links.parameterOf[state];
    return parameter ? subject.links.parameters[*parameter].weight : std::nullopt;
}

/// An expert that no token was routed to gets no gradient, so its state lags behind or is never made.
bool mayLag(const Subject& subject, std::size_t tensor)
{
    return meaningOf(subject.keyOf(weightOf(subject, tensor).value_or(tensor))).isOfExperts;
}

Finding misfitFinding(std::string message)
{
    return {.message = std::move(message),
            .why = "The state loads, and the first optimizer step fails. A weight was resized, or the state is another "
                   "model's.",
            .remedy = "Resume from a checkpoint whose state belongs to its weights, or start the optimizer afresh."};
}

/// State that is keyed by position is linked by its shape, so moments of a wrong shape are linked to nothing.
void findOrphans(const Subject& subject, const OptimizerState& optimizer, std::map<std::size_t, Finding>& found)
{
    if (subject.links.unlinkedStates == 0 || !subject.isWhole() || subject.hasFound("wrong-shape") ||
        subject.hasFound("missing-tensor") || subject.hasFound("missing-layers")) {
        return;
    }
    std::unordered_set<std::uint64_t> sizes;
    for (std::size_t i = 0; i < subject.checkpoint.tensors.size(); ++i) {
        if (subject.isWeight(i)) {
            sizes.insert(elementCount(subject.shapeOf(i)));
        }
    }
    for (const StateOwner& owner : optimizer.owners) {
        const auto moment = std::ranges::find(owner.tensors, "exp_avg", &Parameter::State::name);
        if (moment != owner.tensors.end() && subject.shapeOf(moment->tensor).size() >= 2 &&
            !sizes.contains(elementCount(subject.shapeOf(moment->tensor))) &&
            std::ranges::none_of(owner.tensors, [&](const auto& state) { return found.contains(state.tensor); })) {
            found[moment->tensor] =
                misfitFinding(fmt::format("{} has shape {}, which no weight has.", subject.keyOf(moment->tensor),
                                          formatShape(subject.shapeOf(moment->tensor))));
        }
    }
}

void momentShapes(Subject& subject, const OptimizerState& optimizer)
{
    std::map<std::size_t, Finding> found;
    for (const StateOwner& owner : optimizer.owners) {
        std::optional<std::size_t> standard;
        for (const auto& [name, tensor] : owner.tensors) {
            if (!isElementwiseState(name) || !subject.hasShape(tensor)) {
                continue;
            }
            standard = standard ? standard : weightOf(subject, tensor).value_or(tensor);
            const Shape& shape = subject.shapeOf(tensor);
            const Shape& wanted = subject.shapeOf(*standard);
            const bool isFlat = shape.size() == 1 && shape[0] == elementCount(wanted);
            if (shape != wanted && !isFlat && subject.hasShape(*standard) && !subject.explained[*standard]) {
                found[tensor] =
                    misfitFinding(fmt::format("{} has shape {}, but {} has {}.", subject.keyOf(tensor),
                                              formatShape(shape), subject.keyOf(*standard), formatShape(wanted)));
                found[tensor].peers = {subject.keyOf(*standard)};
                break;
            }
        }
    }
    findOrphans(subject, optimizer, found);
    // An optimizer that factors or projects its moments does so for a good part of the model.
    const std::size_t all = optimizer.owners.size();
    if (2 * found.size() <= all && found.size() <= std::max<std::size_t>(2, all / 10)) {
        subject.reportEach(found);
    }
}

void steps(Subject& subject, const OptimizerState& optimizer)
{
    std::map<double, std::vector<std::size_t>> byStep;
    std::size_t all = 0;
    for (const StateOwner& owner : optimizer.owners) {
        const std::optional<double> step = stepOf(subject, owner);
        if (step && *step >= 0 && !owner.tensors.empty() && !mayLag(subject, owner.tensors.front().tensor)) {
            const auto own = std::ranges::find(owner.tensors, "step", &Parameter::State::name);
            byStep[*step].push_back((own != owner.tensors.end() ? *own : owner.tensors.front()).tensor);
            ++all;
        }
    }
    // Unfreezing by stages, or dropping layers at random, gives many parameters a count of their own.
    if (byStep.size() != 2) {
        return;
    }
    const bool isBehind = byStep.begin()->second.size() < byStep.rbegin()->second.size();
    const auto& [oddStep, odd] = isBehind ? *byStep.begin() : *byStep.rbegin();
    const auto& [usualStep, usual] = isBehind ? *byStep.rbegin() : *byStep.begin();
    if (all >= 4 && odd.size() <= std::max<std::size_t>(1, all / 10)) {
        const std::vector<std::string> keys = subject.keysOf(odd);
        subject.findings.push_back(
            {.keys = keys,
             .message = fmt::format("The step is {} at {}, but {} for {}.", formatNumber(oddStep, 12), listOf(keys),
                                    formatNumber(usualStep, 12), countOf(usual.size(), "other parameter")),
             .why = "State from two saves may have been mixed. Adam corrects its bias by this count, so these updates "
                    "get another size.",
             .remedy = "Check that all files come from one save. If the parameter was unfrozen late, this is as it "
                       "should be.",
             .peers = subject.peerKeysOf(usual)});
    }
}

} // namespace

void stateMismatches(Subject& subject)
{
    for (const OptimizerState& optimizer : subject.optimizers) {
        momentShapes(subject, optimizer);
        steps(subject, optimizer);
    }
}

void missingState(Subject& subject)
{
    if (subject.links.parameters.empty() || subject.links.unlinkedStates > 0 || !subject.isWhole()) {
        return;
    }
    const auto hasState = [&](std::size_t i) {
        return subject.links.parameterOf[i] && !subject.links.parameters[*subject.links.parameterOf[i]].state.empty();
    };
    // Freezing takes whole layers or whole roles, so it is a lone parameter among trained ones that has lost its state.
    std::vector<std::size_t> found;
    std::vector<bool> isJudged(subject.checkpoint.tensors.size());
    for (const Stack& stack : subject.structure.stacks) {
        std::unordered_map<std::string_view, std::size_t> trained;
        std::size_t trainedLayers = 0;
        for (const auto& [number, layer] : stack.layers) {
            trainedLayers += std::ranges::any_of(layer, hasState, &Stack::Member::tensor) ? 1 : 0;
            std::ranges::for_each(layer,
                                  [&](const auto& member) { trained[member.role] += hasState(member.tensor) ? 1 : 0; });
        }
        for (const auto& [number, layer] : stack.layers) {
            const auto withState =
                static_cast<std::size_t>(std::ranges::count_if(layer, hasState, &Stack::Member::tensor));
            for (const auto& [role, tensor] : layer) {
                if (!isJudged[tensor] && !hasState(tensor) && 2 * withState > layer.size() && trained[role] > 0 &&
                    trained[role] + 1 == trainedLayers && !subject.explained[tensor] && !mayLag(subject, tensor)) {
                    found.push_back(tensor);
                }
                isJudged[tensor] = true;
            }
        }
    }
    if (!found.empty()) {
        const std::vector<std::string> keys = subject.keysOf(found);
        subject.findings.push_back(
            {.keys = keys,
             .message = fmt::format(
                 "The optimizer has no state for {}, though it has for the same role in other layers.", listOf(keys)),
             .why = "Either no gradient ever reached it, so it is untrained, or its state was lost and starts afresh "
                    "on resuming.",
             .remedy = "Check that it takes part in the forward pass and was given to the optimizer."});
    }
}

void unmovedState(Subject& subject)
{
    for (const OptimizerState& optimizer : subject.optimizers) {
        std::vector<std::size_t> still;
        std::vector<std::size_t> moved;
        bool hasStepped = false;
        for (const StateOwner& owner : optimizer.owners) {
            const auto second = std::ranges::find(owner.tensors, "exp_avg_sq", &Parameter::State::name);
            if (second == owner.tensors.end() || !subject.stats[second->tensor] || subject.explained[second->tensor]) {
                continue;
            }
            // The first step gives no gradient to what lies behind a zero, and some biases never have one.
            const std::optional<double> step = stepOf(subject, owner);
            const Stats& stats = *subject.stats[second->tensor];
            const std::optional<std::size_t> weight = weightOf(subject, second->tensor);
            if (stats.zero < stats.count) {
                moved.push_back(second->tensor);
            } else if (step.value_or(2) > 1 && subject.shapeOf(second->tensor).size() >= 2 && stats.count > 0 &&
                       !(weight && subject.explained[*weight]) && !mayLag(subject, second->tensor)) {
                still.push_back(second->tensor);
                hasStepped |= step.has_value();
            }
        }
        if (!still.empty() && (hasStepped || !moved.empty())) {
            const std::vector<std::string> keys = subject.keysOf(still);
            subject.findings.push_back(
                {.keys = keys,
                 .message = fmt::format("The second moment is still all zeros in {}.", listOf(keys)),
                 .why = "Either every gradient was zero, so the parameter is not learning, or the state was saved "
                        "empty and the first step after resuming is far too large.",
                 .remedy = "Check that gradients reach the parameter, and that the state was gathered before saving.",
                 .peers = subject.peerKeysOf(moved)});
        }
    }
}

} // namespace wscope::checks
