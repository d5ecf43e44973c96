#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

std::uint64_t layersBelow(const Stack& stack, std::uint64_t count)
{
    return static_cast<std::uint64_t>(std::distance(stack.layers.begin(), stack.layers.lower_bound(count)));
}

void report(Subject& subject, const Stack& stack, std::uint64_t count, const std::string& expectation)
{
    constexpr std::size_t mostNamed = 1000;
    std::vector<std::string> missing;
    for (std::uint64_t layer = 0; layer < count && missing.size() < mostNamed; ++layer) {
        if (!stack.layers.contains(layer)) {
            missing.push_back(stack.nameOf(layer));
        }
    }
    subject.findings.push_back(
        {.keys = missing,
         .message = fmt::format("{}, but the files hold {}: nothing is stored for {}.", expectation,
                                layersBelow(stack, count), listOf(missing)),
         .why = "A loader fills missing layers with random weights and only logs it, so the model runs and gives "
                "nonsense.",
         .remedy = "Export the checkpoint again with every shard and pipeline stage, or correct the config."});
    // In a file, layers that are absent were more likely lost than removed.
    if (!subject.checkpoint.editDigest.empty()) {
        repairs::RenumberLayers repair{.stack = std::string(moduleOf(stack.prefix))};
        for (const auto& [layer, members] : stack.layers) {
            repair.layers.push_back(layer);
        }
        subject.findings.back().repair = offer(std::move(repair));
    }
}

/// Of the stacks that a setting may count, the one that comes closest to it.
const Stack* fullestStack(const Subject& subject, const DeclaredLayers& declared)
{
    const bool isOfText = contains(declared.key, "text_config");
    const Stack* fullest = nullptr;
    for (const Stack& stack : subject.structure.stacks) {
        const std::string_view name = moduleOf(stack.prefix);
        if (namesLayers(name) && !layerKeyOf(name) && contains(name, declared.side) &&
            !(isOfText && isOfAnotherModality(name)) &&
            (fullest == nullptr || layersBelow(stack, declared.size) > layersBelow(*fullest, declared.size))) {
            fullest = &stack;
        }
    }
    return fullest;
}

/// A list that also holds activations or pools has gaps by design, but then its members are few or unlike.
bool hasHole(const Stack& stack)
{
    constexpr std::size_t fewestRoles = 4;
    const std::uint64_t count = stack.layers.rbegin()->first + 1;
    return namesLayers(moduleOf(stack.prefix)) && stack.layers.contains(0) && stack.layers.size() >= 3 &&
           stack.layers.size() < count && 4 * stack.layers.size() >= 3 * count && kindsOfLayers(stack).size() == 1 &&
           stack.layers.begin()->second.size() >= fewestRoles &&
           std::ranges::all_of(
               stack.layers.begin()->second, [](const auto& member) { return contains(member.role, "."); });
}

} // namespace

void missingLayers(Subject& subject)
{
    if (subject.checkpoint.isSubset || declaresAdapter(subject.checkpoint)) {
        return;
    }
    std::unordered_set<const Stack*> reported;
    for (const DeclaredLayers& declared : declaredLayersOf(subject.checkpoint)) {
        const Stack* stack = fullestStack(subject, declared);
        if (stack != nullptr && layersBelow(*stack, declared.size) < declared.size && reported.insert(stack).second) {
            report(subject, *stack, declared.size,
                   fmt::format("{} declares {}", declared.key, countOf(declared.size, "layer")));
        }
    }
    for (const Stack& stack : subject.structure.stacks) {
        if (subject.isWhole() && !reported.contains(&stack) && hasHole(stack)) {
            const std::uint64_t count = stack.layers.rbegin()->first + 1;
            report(subject, stack, count,
                   fmt::format("{} is numbered for {}", moduleOf(stack.prefix), countOf(count, "layer")));
        }
    }
}

} // namespace wscope::checks
