#include "core/training/optimizer_state.h"

#include "core/base/text.h"
#include "core/training/port_optimizers.h"

#include <algorithm>
#include <array>

namespace wscope {
namespace {

constexpr auto elementwiseNames = std::to_array<std::string_view>(
    {"exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg", "grad_avg", "acc_delta", "exp_inf",
     "exp_avg_diff", "exp_avg_slow", "exp_avg_var", "state1", "state2", "slow_buffer", "compensation"});

struct Split {
    std::string_view front;
    std::string_view back;
};

/// Each way to cut the key at a whole part called `marker`, the last one first.
std::vector<Split> splitsAt(std::string_view key, std::string_view marker)
{
    std::vector<Split> splits;
    for (std::size_t at = key.find(marker); at != std::string_view::npos; at = key.find(marker, at + 1)) {
        const std::size_t end = at + marker.size();
        if ((at == 0 || key[at - 1] == '.') && end + 1 < key.size() && key[end] == '.') {
            splits.insert(splits.begin(), {key.substr(0, at == 0 ? 0 : at - 1), key.substr(end + 1)});
        }
    }
    return splits;
}

std::optional<Split> splitLast(std::string_view key)
{
    const std::size_t dot = key.rfind('.');
    return dot == std::string_view::npos ? std::nullopt : std::optional(Split{key.substr(0, dot), key.substr(dot + 1)});
}

/// The owner and the state's name. Megatron puts the name first.
std::optional<Split> ownerAndName(std::string_view rest)
{
    const std::string_view first = rest.substr(0, rest.find('.'));
    if (first.size() < rest.size() && (isElementwiseState(first) || isMasterState(first) || first == "param") &&
        !isElementwiseState(lastPart(rest)) && lastPart(rest) != "step") {
        return Split{rest.substr(first.size() + 1), first};
    }
    return splitLast(rest);
}

class Finder {
public:
    std::vector<OptimizerState> run(const Checkpoint& checkpoint) &&
    {
        for (const PlainValue& value : checkpoint.values) {
            addSetting(value);
        }
        for (const Tensor& tensor : checkpoint.tensors) {
            noteRoot(tensor.key);
        }
        for (std::size_t i = 0; !m_found.empty() && i < checkpoint.tensors.size(); ++i) {
            if (const auto [owner, name] = stateAt(checkpoint.tensors[i].key, true); owner != nullptr) {
                owner->tensors.push_back({std::string(name), i});
            }
        }
        for (const PlainValue& value : checkpoint.values) {
            if (const auto [owner, name] = stateAt(value.key, false); owner != nullptr && name == "step") {
                owner->step = value.value.number();
            }
        }
        std::vector<OptimizerState> optimizers;
        for (auto& [root, found] : m_found) {
            found.state.root = root;
            assignGroups(found);
            optimizers.push_back(std::move(found.state));
        }
        return optimizers;
    }

private:
    struct Found {
        OptimizerState state;
        std::unordered_map<std::string_view, std::size_t> owners;
        std::unordered_map<std::string_view, std::size_t> groups;
    };

    void addSetting(const PlainValue& value)
    {
        const std::vector<Split> splits = splitsAt(value.key, "param_groups");
        const std::optional<Split> setting = splits.empty() ? std::nullopt : splitLast(splits.front().back);
        if (!setting || value.origin != ValueOrigin::State) {
            return;
        }
        Found& found = m_found[splits.front().front];
        const auto [place, isNew] = found.groups.try_emplace(setting->front, found.state.groups.size());
        ParameterGroup& group = isNew ? found.state.groups.emplace_back(ParameterGroup{.id = setting->front})
                                      : found.state.groups[place->second];
        group.members = setting->back == "params" ? value.value.items() : group.members;
        group.names = setting->back == "param_names" ? value.value.items() : group.names;
        group.settings[setting->back] = &value.value;
    }

    /// State can outlive its settings, as in a safetensors file, so well-known names mark a root too.
    void noteRoot(std::string_view key)
    {
        const std::vector<Split> splits = splitsAt(key, "state");
        if (splits.empty() ||
            std::ranges::any_of(splits, [&](const Split& split) { return m_found.contains(split.front); })) {
            return;
        }
        const auto named = std::ranges::find_if(splits.rbegin(), splits.rend(),
                                                [](const Split& split) { return contains(split.front, "opt"); });
        const Split& split = named != splits.rend() ? *named : splits.back();
        const std::optional<Split> state = ownerAndName(split.back);
        if (state && isElementwiseState(state->back)) {
            m_found.try_emplace(split.front);
        }
    }

    std::pair<StateOwner*, std::string_view> stateAt(std::string_view key, bool create)
    {
        for (const Split& split : splitsAt(key, "state")) {
            const auto found = m_found.find(split.front);
            const std::optional<Split> state = found != m_found.end() ? ownerAndName(split.back) : std::nullopt;
            if (state && (create || found->second.owners.contains(state->front))) {
                std::vector<StateOwner>& owners = found->second.state.owners;
                const auto [place, isNew] = found->second.owners.try_emplace(state->front, owners.size());
                return {isNew ? &owners.emplace_back(StateOwner{.id = state->front}) : &owners[place->second],
                        state->back};
            }
        }
        return {};
    }

    static void assignGroups(Found& found)
    {
        const std::vector<ParameterGroup>& groups = found.state.groups;
        for (StateOwner& owner : found.state.owners) {
            // Flattened state gives each parameter a group under its own name.
            owner.group = groups.size() == 1 ? groups.front().id : !isDigits(owner.id) ? owner.id : "";
        }
        for (const ParameterGroup& group : groups) {
            for (const Value& member : group.members) {
                if (const auto owner = found.owners.find(member.display(SIZE_MAX)); owner != found.owners.end()) {
                    found.state.owners[owner->second].group = group.id;
                }
            }
        }
    }

    std::map<std::string_view, Found> m_found;
};

} // namespace

bool isElementwiseState(std::string_view name)
{
    return std::ranges::find(elementwiseNames, name) != elementwiseNames.end();
}

bool isMasterState(std::string_view name)
{
    return name == "fp32_param" || name == "master_param" || name == "master_weight" || name == "main_param";
}

std::vector<OptimizerState> findOptimizers(const Checkpoint& checkpoint)
{
    std::vector<OptimizerState> optimizers = Finder().run(checkpoint);
    std::ranges::move(findPortOptimizers(checkpoint), std::back_inserter(optimizers));
    return optimizers;
}

} // namespace wscope
