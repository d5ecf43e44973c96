#include "core/conventions/roles.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <map>

namespace wscope {
namespace {

struct Member {
    std::uint32_t key;
    std::uint64_t layer;
    std::uint32_t role;
};

struct Draft {
    std::map<std::string, std::uint32_t> roles; // to the order of first appearance
    std::vector<Member> members;
};

std::optional<LayerStack> stackOf(std::string_view prefix, const Draft& draft)
{
    LayerStack stack{.prefix = std::string(prefix)};
    std::ranges::transform(draft.members, std::back_inserter(stack.layers), &Member::layer);
    std::ranges::sort(stack.layers);
    stack.layers.erase(std::ranges::unique(stack.layers).begin(), stack.layers.end());
    // A list of unlike things is no stack, and its grid would be vast and nearly empty.
    constexpr std::size_t sparsest = 16;
    if (stack.layers.size() < 2 || stack.layers.size() * draft.roles.size() > sparsest * draft.members.size()) {
        return std::nullopt;
    }
    for (const auto& [role, appearance] : draft.roles) {
        stack.roles.push_back(role);
    }
    std::ranges::sort(stack.roles, naturalLess);
    std::vector<std::size_t> columns(stack.roles.size());
    for (std::size_t column = 0; column < columns.size(); ++column) {
        columns[draft.roles.at(stack.roles[column])] = column;
    }
    stack.cells.resize(stack.layers.size() * stack.roles.size());
    for (const Member& member : draft.members) {
        const auto row =
            static_cast<std::size_t>(std::ranges::lower_bound(stack.layers, member.layer) - stack.layers.begin());
        stack.cells[row * stack.roles.size() + columns[member.role]].push_back(member.key);
    }
    return stack;
}

} // namespace

std::string roleOf(std::string_view key)
{
    std::string role;
    for (const std::string_view part : split(key, '.')) {
        role.append(isDigits(part) ? "*" : part).append(".");
    }
    role.pop_back();
    return role;
}

std::optional<LayerKey> layerKeyOf(std::string_view key)
{
    for (std::size_t start = 0; start < key.size();) {
        const std::size_t end = std::min(key.find('.', start), key.size());
        const std::string_view part = key.substr(start, end - start);
        if (const auto layer = isDigits(part) ? parseInteger(part) : std::nullopt) {
            return LayerKey{key.substr(0, start == 0 ? 0 : start - 1), static_cast<std::uint64_t>(*layer),
                            key.substr(std::min(end + 1, key.size()))};
        }
        start = end + 1;
    }
    return std::nullopt;
}

std::vector<LayerStack> layerStacksOf(std::span<const std::string_view> keys)
{
    std::map<std::string_view, Draft> drafts;
    for (std::uint32_t i = 0; i < keys.size(); ++i) {
        if (const std::optional<LayerKey> key = layerKeyOf(keys[i])) {
            // Only experts fold into one cell; other numbers, such as T5's sublayers, name distinct roles.
            const std::string role = contains(key->rest, "expert") ? roleOf(key->rest) : std::string(key->rest);
            Draft& draft = drafts[key->stack];
            draft.members.push_back({i, key->layer, draft.roles.try_emplace(role, draft.roles.size()).first->second});
        }
    }
    std::vector<LayerStack> stacks;
    for (const auto& [prefix, draft] : drafts) {
        if (std::optional<LayerStack> stack = stackOf(prefix, draft)) {
            stacks.push_back(std::move(*stack));
        }
    }
    // Optimizer state has more keys than the weights, but is not what people look at first.
    std::ranges::stable_sort(stacks, std::greater(), [&](const LayerStack& stack) {
        return std::pair(!isOptimizerKey(stack.prefix), drafts.at(stack.prefix).members.size());
    });
    return stacks;
}

} // namespace wscope
