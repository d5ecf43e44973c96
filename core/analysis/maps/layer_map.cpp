#include "core/analysis/maps/layer_map.h"

#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace wscope {
namespace {

constexpr std::size_t mostCells = 40'000;
constexpr std::size_t mostStacks = 30;

LayerGrid::Cell worstOf(std::span<const std::uint32_t> positions, std::span<const KeyedMetric> entries)
{
    if (positions.empty()) {
        return {};
    }
    const std::uint32_t worst = std::ranges::max(positions, {}, [&](std::uint32_t position) {
        const double value = entries[position].value.value_or(-HUGE_VAL);
        return std::isnan(value) ? HUGE_VAL : value;
    });
    return {entries[worst].value, std::string(entries[worst].key)};
}

/// Zeros stay out of the median. Where most layers are frozen it would be zero, and the others would show as Inf.
void divideByRoleMedians(LayerGrid& grid)
{
    const std::size_t roles = grid.columns.size();
    for (std::size_t role = 0; role < roles; ++role) {
        std::vector<double*> scaled;
        for (std::size_t cell = role; cell < grid.cells.size(); cell += roles) {
            if (std::optional<double>& value = grid.cells[cell].value; value && std::isfinite(*value) && *value != 0) {
                scaled.push_back(&*value);
            }
        }
        std::ranges::sort(scaled, {}, [](const double* value) { return *value; });
        const double median = scaled.empty() ? 1 : *scaled[scaled.size() / 2];
        for (double* value : scaled) {
            *value /= median;
        }
    }
}

/// Passes over stacks that are all zeros, as are those that a comparison finds unchanged.
std::size_t firstWorthShowing(std::span<const LayerStack> stacks, std::span<const KeyedMetric> entries)
{
    const auto found = std::ranges::find_if(stacks, [&](const LayerStack& stack) {
        return std::ranges::any_of(stack.cells | std::views::join,
                                   [&](std::uint32_t position) { return entries[position].value != 0.0; });
    });
    return found == stacks.end() ? 0 : static_cast<std::size_t>(found - stacks.begin());
}

} // namespace

LayerMap layerMapOf(std::span<const KeyedMetric> entries, const LayerMapRequest& request)
{
    std::vector<std::string_view> keys;
    std::ranges::transform(entries, std::back_inserter(keys), &KeyedMetric::key);
    std::vector<LayerStack> stacks = layerStacksOf(keys);
    std::erase_if(stacks, [](const LayerStack& stack) { return stack.cells.size() > mostCells; });
    if (stacks.empty()) {
        return {};
    }
    // Optimizer state has more keys than the weights, but the weights are what people come to see.
    std::ranges::stable_partition(stacks, [](const LayerStack& stack) { return !isOptimizerKey(stack.prefix); });
    stacks.resize(std::min(stacks.size(), mostStacks));

    LayerMap map;
    std::ranges::transform(stacks, std::back_inserter(map.stacks), &LayerStack::prefix);
    const auto wanted = std::ranges::find(map.stacks, request.stack);
    map.chosen = wanted != map.stacks.end() ? static_cast<std::size_t>(wanted - map.stacks.begin())
                                            : firstWorthShowing(stacks, entries);
    const LayerStack& stack = stacks[map.chosen];
    map.grid = {.layers = stack.layers, .columns = stack.roles};
    std::ranges::transform(stack.cells, std::back_inserter(map.grid.cells),
                           [&](const std::vector<std::uint32_t>& positions) { return worstOf(positions, entries); });
    if (request.byRole) {
        divideByRoleMedians(map.grid);
    }
    return map;
}

} // namespace wscope
