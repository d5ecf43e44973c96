#include "core/analysis/maps/layer_map.h"

#include "core/conventions/data_flow.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace wscope {
namespace {

constexpr std::size_t mostCells = 40'000;
constexpr std::size_t mostStacks = 30;

using Positions = std::vector<std::uint32_t>;

/// By layer, the entries of one role.
std::vector<Positions> columnOf(const LayerStack& stack, std::size_t role)
{
    std::vector<Positions> column;
    for (std::size_t cell = role; cell < stack.cells.size(); cell += stack.roles.size()) {
        column.push_back(stack.cells[cell]);
    }
    return column;
}

double medianOf(const std::vector<Positions>& column, std::span<const KeyedMetric> entries)
{
    std::vector<double> values;
    for (const std::uint32_t position : column | std::views::join) {
        if (const std::optional<double> value = entries[position].value; value && std::isfinite(*value)) {
            values.push_back(*value);
        }
    }
    std::ranges::sort(values);
    return values.empty() ? 0 : values[(values.size() - 1) / 2];
}

LayerGrid::Cell mostUnusualOf(const Positions& positions, std::span<const KeyedMetric> entries, double median)
{
    if (positions.empty()) {
        return {};
    }
    const std::uint32_t found = std::ranges::max(positions, {}, [&](std::uint32_t position) {
        const std::optional<double> value = entries[position].value;
        if (!value || !std::isfinite(*value)) {
            return std::pair(value ? 1 : -1, 0.0);
        }
        return std::pair(0, median > 0 ? std::abs(std::log(std::abs(*value) / median)) : *value);
    });
    return {entries[found].value, std::string(entries[found].key)};
}

LayerGrid gridOfRoles(const LayerStack& stack, std::span<const KeyedMetric> entries)
{
    LayerGrid grid{.layers = stack.layers, .cells = std::vector<LayerGrid::Cell>(stack.cells.size())};
    for (const std::size_t role : dataFlowOrderOf(stack.roles)) {
        const std::vector<Positions> column = columnOf(stack, role);
        const double median = medianOf(column, entries);
        for (std::size_t layer = 0; layer < column.size(); ++layer) {
            grid.cells[layer * stack.roles.size() + grid.columns.size()] =
                mostUnusualOf(column[layer], entries, median);
        }
        grid.columns.push_back(stack.roles[role]);
    }
    return grid;
}

std::optional<PartKind> kindOfParts(const std::vector<Positions>& column, std::span<const KeyedMetric> entries,
                                    const EntryParts& parts)
{
    const auto first = std::ranges::find_if_not(column, &Positions::empty);
    if (meaningOf(entries[first->front()].key).expert) {
        return PartKind::Experts;
    }
    const std::optional<PartLayout> layout = parts.layoutOf ? parts.layoutOf(first->front()) : std::nullopt;
    return layout && layout->kind != PartKind::Tokens && layout->count * column.size() <= mostCells
               ? std::optional(layout->kind)
               : std::nullopt;
}

LayerGrid gridOfParts(const LayerStack& stack, const std::vector<Positions>& column,
                      std::span<const KeyedMetric> entries, const EntryParts& parts)
{
    std::map<std::uint64_t, std::string> names;
    std::vector<std::map<std::uint64_t, LayerGrid::Cell>> rows(column.size());
    for (std::size_t layer = 0; layer < column.size(); ++layer) {
        for (const std::uint32_t position : column[layer]) {
            const std::string key(entries[position].key);
            if (const auto expert = meaningOf(key).expert) {
                names.emplace(*expert, PartLayout{PartKind::Experts}.nameOf(*expert));
                rows[layer][*expert] = {entries[position].value, key};
            } else if (const auto layout = parts.layoutOf ? parts.layoutOf(position) : std::nullopt) {
                std::vector<std::optional<double>> values = parts.measure(position, *layout);
                values.resize(layout->count);
                for (std::uint64_t part = 0; part < layout->count; ++part) {
                    names.emplace(part, layout->nameOf(part));
                    rows[layer][part] = {values[part], key};
                }
            }
        }
    }
    LayerGrid grid{.layers = stack.layers};
    std::ranges::copy(names | std::views::values, std::back_inserter(grid.columns));
    for (auto& row : rows) {
        for (const std::uint64_t part : names | std::views::keys) {
            grid.cells.push_back(std::move(row[part]));
        }
    }
    return grid;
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

LayerMap layerMapOf(std::span<const KeyedMetric> entries, const LayerMapRequest& request, const EntryParts& parts)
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
    map.grid = gridOfRoles(stack, entries);
    for (const std::size_t role : dataFlowOrderOf(stack.roles)) {
        const std::vector<Positions> column = columnOf(stack, role);
        if (const std::optional<PartKind> kind = kindOfParts(column, entries, parts)) {
            map.partRoles.push_back({stack.roles[role], *kind});
            if (stack.roles[role] == request.partsOf) {
                map.grid = gridOfParts(stack, column, entries, parts);
            }
        }
    }
    if (request.byRole) {
        divideByRoleMedians(map.grid);
    }
    return map;
}

} // namespace wscope
