#include "core/training/port_optimizers.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/port_names.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <unordered_map>

namespace wscope {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

/// optax has a tree for each moment, with the parameters' paths below it.
constexpr auto optaxTrees =
    std::to_array<Spelling>({{".mu.", "exp_avg"}, {".nu.", "exp_avg_sq"}, {".trace.", "momentum_buffer"}});
/// TensorFlow puts a slot's name after its variable's.
constexpr auto tensorFlowSlots = std::to_array<Spelling>({
    {"/Adam", "exp_avg"},
    {"/Adam_1", "exp_avg_sq"},
    {"/adam_m", "exp_avg"},
    {"/adam_v", "exp_avg_sq"},
    {"/Momentum", "momentum_buffer"},
});
constexpr auto objectSlots =
    std::to_array<Spelling>({{"/m", "exp_avg"}, {"/v", "exp_avg_sq"}, {"/momentum", "momentum_buffer"}});
/// Keras's older files, with underscores for the dots.
constexpr auto kerasSlots = std::to_array<Spelling>(
    {{"_m", "exp_avg"}, {"_v", "exp_avg_sq"}, {"_momentum", "exp_avg"}, {"_velocity", "exp_avg_sq"}});

const Spelling* slotEnding(std::string_view key, std::span<const Spelling> slots)
{
    const auto found = std::ranges::find_if(slots, [&](const Spelling& slot) { return key.ends_with(slot.first); });
    return found == slots.end() ? nullptr : &*found;
}

/// What follows the first two parts of a key, with underscores between its parts.
std::string flatPathOf(std::string_view key)
{
    const std::size_t second = key.find('.', key.find('.') + 1);
    return replaceAll(plainSpellingOf(key.substr(second + 1)), ".", "_");
}

class Finder {
public:
    explicit Finder(const Checkpoint& checkpoint) : m_checkpoint(checkpoint) {}

    std::vector<OptimizerState> run() &&
    {
        for (std::size_t i = 0; i < m_checkpoint.tensors.size(); ++i) {
            addOptax(i);
            addTensorFlow(i);
        }
        addOlderKeras();
        addKeras();
        std::vector<OptimizerState> optimizers;
        for (auto& [root, found] : m_found) {
            found.state.root = root;
            addStep(found.state);
            optimizers.push_back(std::move(found.state));
        }
        return optimizers;
    }

private:
    struct Found {
        OptimizerState state;
        std::unordered_map<std::string_view, std::size_t> owners;
    };

    void add(std::string_view root, std::string_view owner, std::string_view name, std::size_t tensor)
    {
        Found& found = m_found[root];
        const auto [place, isNew] = found.owners.try_emplace(owner, found.state.owners.size());
        if (isNew) {
            found.state.owners.push_back({.id = owner});
        }
        found.state.owners[place->second].tensors.push_back({std::string(name), tensor});
    }

    void addOptax(std::size_t tensor)
    {
        const std::string_view key = m_checkpoint.tensors[tensor].key;
        for (const auto& [marker, name] : optaxTrees) {
            if (const std::size_t at = key.find(marker);
                at != std::string_view::npos && contains(key.substr(0, at), "opt_state")) {
                add(key.substr(0, at), key.substr(at + marker.size()), name, tensor);
                return;
            }
        }
    }

    void addTensorFlow(std::size_t tensor)
    {
        const std::string_view key = m_checkpoint.tensors[tensor].key;
        const std::size_t marker = key.find("/.OPTIMIZER_SLOT/");
        if (marker != std::string_view::npos) {
            if (const Spelling* slot = slotEnding(key, objectSlots)) {
                const std::string_view path = key.substr(0, key.size() - slot->first.size());
                add(path.substr(path.rfind('/') + 1), key.substr(0, marker), slot->second, tensor);
            }
        } else if (const Spelling* slot = slotEnding(key, tensorFlowSlots)) {
            add("optimizer", key.substr(0, key.size() - slot->first.size()), slot->second, tensor);
        }
    }

    /// "optimizer_weights.Adam.dense.kernel.m:0" belongs to "model_weights.dense.dense.kernel:0".
    void addOlderKeras()
    {
        std::unordered_map<std::string, std::string_view> weights;
        for (const Tensor& tensor : m_checkpoint.tensors) {
            if (tensor.key.starts_with("model_weights.")) {
                weights.emplace(flatPathOf(tensor.key), tensor.key);
            }
        }
        for (std::size_t i = 0; !weights.empty() && i < m_checkpoint.tensors.size(); ++i) {
            const std::string& key = m_checkpoint.tensors[i].key;
            std::string path = toLower(key).starts_with("optimizer_weights.adam") ? flatPathOf(key) : "";
            // tf-keras puts the moment's name first.
            if ((path.starts_with("m_") || path.starts_with("v_")) && weights.contains(path.substr(2))) {
                path = path.substr(2) + "_" + path.front();
            }
            const Spelling* slot = slotEnding(path, kerasSlots);
            const auto weight =
                slot != nullptr ? weights.find(path.substr(0, path.size() - slot->first.size())) : weights.end();
            if (weight != weights.end()) {
                add("optimizer_weights", weight->second, slot->second, i);
            }
        }
    }

    /// Adam's variables are the step, the rate, and two moments for each weight. The file has lost the order of the
    /// weights, so only one whose shape no other has gets its moments.
    void addKeras()
    {
        const PlainValue* name = m_checkpoint.findValue("optimizer.vars.name");
        if (name == nullptr || (name->value.text() != "adam" && name->value.text() != "adamw")) {
            return;
        }
        const std::vector<Tensor>& tensors = m_checkpoint.tensors;
        const TensorIndex index(m_checkpoint);
        const auto variable = [&](std::size_t number) { return index.find(fmt::format("optimizer.vars.{}", number)); };
        std::multimap<Shape, std::pair<std::size_t, std::size_t>> moments;
        for (std::size_t number = 2; const auto first = variable(number); number += 2) {
            const auto second = variable(number + 1);
            if (!second || tensors[*first].shape() != tensors[*second].shape()) {
                return;
            }
            moments.emplace(tensors[*first].shape(), std::pair(*first, *second));
        }
        std::multimap<Shape, std::string_view> weights;
        for (const Tensor& tensor : tensors) {
            if (!isOptimizerKey(tensor.key)) {
                weights.emplace(tensor.shape(), tensor.key);
            }
        }
        for (const auto& [shape, pair] : moments) {
            if (moments.count(shape) == 1 && weights.count(shape) == 1) {
                add("optimizer", weights.find(shape)->second, "exp_avg", pair.first);
                add("optimizer", weights.find(shape)->second, "exp_avg_sq", pair.second);
            }
        }
    }

    /// One count serves all parameters.
    void addStep(OptimizerState& state) const
    {
        for (const char* name : {"count", "count.value", "vars.0"}) {
            if (const Tensor* count = m_checkpoint.findTensor(joinKey(state.root, name))) {
                for (StateOwner& owner : state.owners) {
                    owner.tensors.push_back({"step", static_cast<std::size_t>(count - m_checkpoint.tensors.data())});
                }
                return;
            }
        }
    }

    const Checkpoint& m_checkpoint;
    std::map<std::string_view, Found> m_found;
};

} // namespace

std::vector<OptimizerState> findPortOptimizers(const Checkpoint& checkpoint)
{
    return Finder(checkpoint).run();
}

} // namespace wscope
