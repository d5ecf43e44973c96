#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/training/owner_matching.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace wscope {
namespace {

/// One parameter of a group. One that has had no gradient has no state, and so could be of any shape.
struct Slot {
    std::optional<std::size_t> owner;
    const Shape* shape = nullptr;
    std::optional<std::size_t> weight;
};

using Group = std::vector<Slot>;

bool isBuffer(const Tensor& tensor)
{
    const std::string_view name = lastPart(tensor.key);
    return name.starts_with("running_") || name == "inv_freq" || name == "masked_bias" ||
           (!isFloat(tensor.dtype()) && infoOf(tensor.dtype()).kind != DTypeKind::Complex);
}

/// The dicts that hold weights, by their keys, each with its possible parameters: no buffers, and ties once.
std::map<std::string_view, std::vector<std::size_t>> modulesOf(const Checkpoint& checkpoint,
                                                               std::span<const std::size_t> weights)
{
    std::map<std::string_view, std::vector<std::size_t>> modules;
    std::set<std::pair<std::string_view, const TensorSource*>> seen;
    for (const std::size_t i : weights) {
        const Tensor& tensor = checkpoint.tensors[i];
        const std::size_t own = tensor.nesting.empty() ? tensor.key.size() : tensor.nesting.back().length;
        const std::string_view prefix =
            std::string_view(tensor.key).substr(0, tensor.key.size() - std::min(own, tensor.key.size()));
        if (!isBuffer(tensor) && !namesCopyOfModel(prefix) && seen.emplace(prefix, tensor.stored.get()).second) {
            modules[prefix].push_back(i);
        }
    }
    return modules;
}

std::vector<Group> groupsOf(const Checkpoint& checkpoint, const OptimizerState& optimizer)
{
    std::map<std::int64_t, Slot> slots;
    for (std::size_t i = 0; i < optimizer.owners.size(); ++i) {
        Slot& slot = slots[parseInteger(optimizer.owners[i].id).value_or(-1)];
        slot.owner = i;
        for (const Parameter::State& state : optimizer.owners[i].tensors) {
            slot.shape = isElementwiseState(state.name) || state.name == "sum"
                             ? &checkpoint.tensors[state.tensor].shape()
                             : slot.shape;
        }
    }
    std::vector<Group> groups;
    for (const ParameterGroup& listed : optimizer.groups) {
        Group& group = groups.emplace_back();
        for (const Value& member : listed.members) {
            auto slot = slots.extract(member.integer().value_or(-1));
            group.push_back(slot ? slot.mapped() : Slot());
        }
    }
    // With the groups lost, positions say nothing of the order, so each stands alone.
    for (const auto& entry : slots) {
        groups.push_back({entry.second});
    }
    return groups;
}

class Matcher {
public:
    Matcher(const Checkpoint& checkpoint, std::vector<std::size_t> weights, std::vector<Group> groups)
        : m_checkpoint(checkpoint), m_weights(std::move(weights)), m_groups(std::move(groups))
    {
    }

    /// Nothing if the module cannot be the optimizer's.
    std::optional<std::vector<Group>> run() &&
    {
        std::map<Shape, Alike> alike = byShape();
        if (std::ranges::any_of(
                alike, [](const auto& entry) { return entry.second.slots.size() > entry.second.weights.size(); })) {
            return std::nullopt;
        }
        constexpr std::size_t mostSteps = 50'000'000;
        const bool ordered =
            restoreModuleOrder(m_checkpoint, m_weights) && m_groups.size() * m_weights.size() <= mostSteps;
        const bool matched = ordered && (matchEndToEnd() || matchInOrder());
        if (!matched) {
            for (auto& entry : alike) {
                matchAlike(entry.second, !ordered);
            }
        }
        return std::move(m_groups);
    }

private:
    struct Alike {
        std::vector<std::size_t> weights;
        std::vector<Slot*> slots;
        std::set<const Group*> groups;
    };

    std::map<Shape, Alike> byShape()
    {
        std::map<Shape, Alike> alike;
        for (const std::size_t weight : m_weights) {
            alike[m_checkpoint.tensors[weight].shape()].weights.push_back(weight);
        }
        for (Group& group : m_groups) {
            for (Slot& slot : group) {
                if (slot.shape != nullptr) {
                    alike[*slot.shape].slots.push_back(&slot);
                    alike[*slot.shape].groups.insert(&group);
                }
            }
        }
        return alike;
    }

    /// A shape that occurs once settles it, and so does one role that repeats through numbered layers.
    void matchAlike(Alike& alike, bool trustLayers) const
    {
        std::set<std::string> roles;
        for (const std::size_t weight : alike.weights) {
            std::string role = m_checkpoint.tensors[weight].key;
            const auto parts = split(role, '.');
            const auto layer = std::ranges::find_if(parts, isDigits);
            roles.insert(layer == parts.end() ? role
                                              : std::string(role).erase(layer->data() - role.data(), layer->size()));
        }
        const bool settled = alike.slots.size() == alike.weights.size() && roles.size() == 1 &&
                             alike.groups.size() == 1 && (trustLayers || alike.weights.size() == 1);
        std::ranges::sort(alike.weights, naturalLess,
                          [&](std::size_t i) -> std::string_view { return m_checkpoint.tensors[i].key; });
        for (std::size_t i = 0; i < alike.slots.size(); ++i) {
            alike.slots[i]->weight = settled ? std::optional(alike.weights[i]) : std::nullopt;
        }
    }

    /// Groups that spell out the whole module end to end are taken at their word, unless two could be swapped.
    bool matchEndToEnd()
    {
        std::vector<Slot*> slots;
        std::set<std::vector<Shape>> distinct;
        for (Group& group : m_groups) {
            std::vector<Shape> shapes;
            for (Slot& slot : group) {
                slots.push_back(&slot);
                shapes.push_back(slot.shape != nullptr ? *slot.shape : Shape());
            }
            distinct.insert(std::move(shapes));
        }
        const auto fits = [&](const Slot* slot, std::size_t weight) {
            return slot->shape != nullptr && *slot->shape == m_checkpoint.tensors[weight].shape();
        };
        const bool matches = distinct.size() == m_groups.size() && std::ranges::equal(slots, m_weights, fits);
        for (std::size_t i = 0; matches && i < slots.size(); ++i) {
            slots[i]->weight = m_weights[i];
        }
        return matches;
    }

    /// The earliest weights, or the latest, that a group can be in order. Nothing if there are none.
    std::optional<std::vector<std::size_t>> embed(const Group& group, bool backwards) const
    {
        std::vector<std::size_t> chosen(group.size());
        std::size_t done = 0;
        for (std::size_t i = 0; i < m_weights.size() && done < group.size(); ++i) {
            const std::size_t weight = m_weights[backwards ? m_weights.size() - 1 - i : i];
            const std::size_t place = backwards ? group.size() - 1 - done : done;
            const Slot& slot = group[place];
            if (slot.weight ? slot.weight == weight
                            : !m_taken.contains(weight) &&
                                  (slot.shape == nullptr || *slot.shape == m_checkpoint.tensors[weight].shape())) {
                chosen[place] = weight;
                ++done;
            }
        }
        return done == group.size() ? std::optional(chosen) : std::nullopt;
    }

    /// Each group lists parameters in the module's order. Where its earliest and latest readings agree there is no
    /// other, and what one group takes may settle the next. False if the groups are in some other order.
    bool matchInOrder()
    {
        constexpr int mostRounds = 4;
        for (int round = 0; round < mostRounds; ++round) {
            for (Group& group : m_groups) {
                const auto earliest = embed(group, false);
                const auto latest = embed(group, true);
                if (!earliest || !latest) {
                    forget();
                    return false;
                }
                for (std::size_t i = 0; i < group.size(); ++i) {
                    if ((*earliest)[i] == (*latest)[i]) {
                        group[i].weight = (*earliest)[i];
                        m_taken.insert((*earliest)[i]);
                    }
                }
            }
        }
        return true;
    }

    void forget()
    {
        for (Group& group : m_groups) {
            std::ranges::for_each(group, [](Slot& slot) { slot.weight.reset(); });
        }
    }

    const Checkpoint& m_checkpoint;
    std::vector<std::size_t> m_weights;
    std::vector<Group> m_groups;
    std::unordered_set<std::size_t> m_taken;
};

} // namespace

std::vector<OwnerMatch> matchPositions(const Checkpoint& checkpoint, std::span<const std::size_t> weights,
                                       const OptimizerState& optimizer)
{
    const std::vector<Group> groups = groupsOf(checkpoint, optimizer);
    std::vector<OwnerMatch> matches(optimizer.owners.size());
    std::size_t fitting = 0;
    for (auto& [prefix, parameters] : modulesOf(checkpoint, weights)) {
        const auto matched = parameters.size() < matches.size()
                                 ? std::nullopt
                                 : Matcher(checkpoint, std::move(parameters), groups).run();
        if (matched && ++fitting > 1) {
            return std::vector<OwnerMatch>(matches.size());
        }
        for (const Group& group : matched.value_or(std::vector<Group>())) {
            for (const Slot& slot : group) {
                if (slot.owner && slot.weight) {
                    matches[*slot.owner] = {slot.weight, checkpoint.tensors[*slot.weight].key.substr(prefix.size()),
                                            true};
                }
            }
        }
    }
    return matches;
}

} // namespace wscope
