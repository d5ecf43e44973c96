#include "core/analysis/audit/stacks.h"

#include "core/base/job.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope::checks {
namespace {

struct Place {
    std::string_view prefix;
    std::uint64_t layer = 0;
    std::string_view role;
    bool isExpert = false;
};

/// One for each numbered part of the key, outermost first, down to an expert.
std::vector<Place> placesOf(std::string_view key)
{
    constexpr std::string_view namedExpert = "expert_";
    constexpr std::size_t deepest = 4;
    std::vector<Place> places;
    for (std::size_t start = 0; start < key.size() && places.size() < deepest;) {
        const std::size_t end = std::min(key.find('.', start), key.size());
        const std::string_view part = key.substr(start, end - start);
        const std::size_t skipped = part.starts_with(namedExpert) ? namedExpert.size() : 0;
        if (const auto number = isDigits(part.substr(skipped)) ? parseInteger(part.substr(skipped)) : std::nullopt) {
            const bool isExpert = start > 0 && namesExperts(key.substr(0, start - 1));
            places.push_back({key.substr(0, start + skipped), static_cast<std::uint64_t>(*number),
                              key.substr(std::min(end + 1, key.size())), isExpert});
            if (isExpert) {
                break;
            }
        }
        start = end + 1;
    }
    return places;
}

/// Masks and tables of positions are saved by some versions of a library and not by others.
bool isPartOfModel(const Tensor& tensor)
{
    return !tensor.isCompanion && !tensor.key.ends_with("_extra_state") &&
           (!isBuffer(tensor.key, tensor.shape().size()) || lastPart(tensor.key).starts_with("running_"));
}

void applyDeclaredCount(Stack& stack, std::span<const DeclaredLayers> declared)
{
    if (!namesLayers(moduleOf(stack.prefix))) {
        return;
    }
    const std::uint64_t count = stack.layers.rbegin()->first + 1;
    stack.isDeclared = std::ranges::find(declared, count, &DeclaredLayers::size) != declared.end();
    constexpr std::uint64_t mostExtra = 4;
    for (const DeclaredLayers& layers : declared) {
        if (!stack.isDeclared && layers.side.empty() && count > layers.size && count <= layers.size + mostExtra &&
            stack.layers.begin()->first < layers.size && !isOfAnotherModality(stack.prefix)) {
            stack.layers.erase(stack.layers.lower_bound(layers.size), stack.layers.end());
            stack.isDeclared = true;
        }
    }
}

} // namespace

std::string Stack::nameOf(std::uint64_t layer) const
{
    return fmt::format("{}{}", prefix, layer);
}

std::string Stack::keyOf(std::uint64_t layer, std::string_view role) const
{
    return role.empty() ? nameOf(layer) : fmt::format("{}{}.{}", prefix, layer, role);
}

Structure::Structure(const Checkpoint& checkpoint, const ParameterLinks& links) : keys(checkpoint.tensors.size())
{
    std::unordered_map<std::string_view, Stack> found;
    const auto add = [&](const Place& place, std::size_t tensor) {
        Stack& stack = found[place.prefix];
        stack.prefix = place.prefix;
        stack.isOfExperts = place.isExpert;
        stack.layers[place.layer].push_back({place.role, tensor});
    };
    std::set<std::pair<std::string_view, std::string_view>> expertRoles;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        Job::current().throwIfStopped();
        const Tensor& tensor = checkpoint.tensors[i];
        if (links.parts[i] != Part::Weight || !isPartOfModel(tensor)) {
            continue;
        }
        keys[i] = tensor.isEncoded() ? m_madeKeys.emplace_back(logicalKeyOf(tensor)) : tensor.key;
        std::vector<Place> places = placesOf(keys[i]);
        if (places.empty()) {
            outside.push_back(i);
        } else if (const Place expert = places.back(); expert.isExpert) {
            add(expert, i);
            if (!expertRoles.emplace(expert.prefix, expert.role).second) {
                continue;
            }
            places = placesOf(m_madeKeys.emplace_back(fmt::format("{}*.{}", expert.prefix, expert.role)));
            std::erase_if(places, [&](const Place& place) { return place.prefix.size() >= expert.prefix.size(); });
        }
        for (const Place& place : places) {
            add(place, i);
        }
    }
    const std::vector<DeclaredLayers> declared = declaredLayersOf(checkpoint);
    stacks.reserve(found.size());
    for (auto& [prefix, stack] : found) {
        applyDeclaredCount(stack, declared);
        for (auto& [number, layer] : stack.layers) {
            std::ranges::sort(layer, {}, &Stack::Member::role);
        }
        stacks.push_back(std::move(stack));
    }
    std::ranges::sort(stacks, naturalLess, &Stack::prefix);
}

const Stack::Member* findRole(const Stack::Layer& layer, std::string_view role)
{
    const auto found = std::ranges::lower_bound(layer, role, {}, &Stack::Member::role);
    return found != layer.end() && found->role == role ? &*found : nullptr;
}

std::vector<std::vector<std::uint64_t>> kindsOfLayers(const Stack& stack)
{
    const auto byRoles = [](const Stack::Layer* a, const Stack::Layer* b) {
        return std::ranges::lexicographical_compare(*a, *b, {}, &Stack::Member::role, &Stack::Member::role);
    };
    std::map<const Stack::Layer*, std::size_t, decltype(byRoles)> positions;
    std::vector<std::vector<std::uint64_t>> kinds;
    for (const auto& [number, layer] : stack.layers) {
        const auto [place, isNew] = positions.try_emplace(&layer, kinds.size());
        (isNew ? kinds.emplace_back() : kinds[place->second]).push_back(number);
    }
    std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.size(); });
    return kinds;
}

} // namespace wscope::checks
