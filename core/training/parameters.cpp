#include "core/training/parameters.h"

#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/conventions/key_meaning.h"
#include "core/io/input_errors.h"
#include "core/tensor/derived_sources.h"
#include "core/training/owner_matching.h"

#include <algorithm>
#include <unordered_set>

namespace wscope {
namespace {

constexpr std::string_view masterRoot = "master.";

/// Random state, schedulers and the like, known by the outer parts of a key.
bool isBookkeeping(const Tensor& tensor)
{
    const std::vector<KeyPart> parts = partsOf(tensor.key, tensor.nesting);
    const std::size_t outer = parts.size() > 1 ? tensor.key.size() - parts.back().text.size() : tensor.key.find('.');
    const std::string_view containers = std::string_view(tensor.key).substr(0, outer);
    // In a flat state dict, these are the parameters of a submodule that happens to have such a name.
    if (const std::string_view name = lastPart(tensor.key);
        parts.size() == 1 && (name == "weight" || name == "bias") && !isOptimizerKey(containers)) {
        return false;
    }
    return namesTrainingState(containers);
}

std::optional<double> numberAt(const Value* value, std::size_t position = 0)
{
    if (value == nullptr) {
        return std::nullopt;
    }
    return position < value->items().size() ? value->items()[position].number() : value->number();
}

void applySettings(const ParameterGroup& group, Parameter& parameter)
{
    const auto setting = [&](std::string_view name) {
        const auto found = group.settings.find(name);
        return found == group.settings.end() ? nullptr : found->second;
    };
    parameter.learningRate = numberAt(setting("lr"));
    parameter.beta1 = numberAt(setting("betas"), 0);
    parameter.beta2 = numberAt(setting("betas"), 1);
    parameter.epsilon = numberAt(setting("eps"));
    parameter.weightDecay = numberAt(setting("weight_decay"));
    parameter.step = parameter.step ? parameter.step : numberAt(setting("step"));
}

/// The owners' names, or nothing if they have only positions.
std::optional<std::vector<std::string_view>> namesOf(const OptimizerState& optimizer)
{
    std::unordered_map<std::string, std::string_view> given;
    for (const ParameterGroup& group : optimizer.groups) {
        for (std::size_t i = 0; i < std::min(group.members.size(), group.names.size()); ++i) {
            given[group.members[i].display()] = group.names[i].text();
        }
    }
    std::vector<std::string_view> names;
    for (const StateOwner& owner : optimizer.owners) {
        const auto found = given.empty() ? given.end() : given.find(std::string(owner.id));
        names.push_back(found == given.end() ? owner.id : found->second);
    }
    return std::ranges::all_of(names, isDigits) ? std::nullopt : std::optional(names);
}

class Linker {
public:
    explicit Linker(const Checkpoint& checkpoint) : m_checkpoint(checkpoint), m_optimizers(findOptimizers(checkpoint))
    {
    }

    ParameterLinks run() &&
    {
        classify();
        for (std::size_t i = 0; i < m_links.parts.size(); ++i) {
            if (m_links.parts[i] == Part::Weight) {
                m_weights.push_back(i);
            }
        }
        for (const OptimizerState& optimizer : m_optimizers) {
            link(optimizer);
        }
        linkMasters();
        indexByTensor();
        return std::move(m_links);
    }

private:
    void classify()
    {
        const std::vector<Tensor>& tensors = m_checkpoint.tensors;
        const bool hasMasters = !m_optimizers.empty() || m_checkpoint.abilities.hasMasterWeights;
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const bool isMaster = hasMasters && tensors[i].key.starts_with(masterRoot);
            m_links.parts.push_back(isMaster ? Part::Master : isBookkeeping(tensors[i]) ? Part::Other : Part::Weight);
            if (isMaster) {
                m_masters.push_back(i);
            }
        }
        for (const OptimizerState& optimizer : m_optimizers) {
            for (const StateOwner& owner : optimizer.owners) {
                for (const auto& [name, tensor] : owner.tensors) {
                    const bool isMoment =
                        isElementwiseState(name) || (name != "step" && tensors[tensor].elements() > 1);
                    m_links.parts[tensor] = isMasterState(name) || name == "param" ? Part::Master
                                            : isMoment                             ? Part::Moment
                                                                                   : Part::Other;
                }
            }
        }
    }

    void link(const OptimizerState& optimizer)
    {
        const auto names = namesOf(optimizer);
        std::vector<OwnerMatch> matches =
            names ? matchNames(m_checkpoint, m_weights, *names) : matchPositions(m_checkpoint, m_weights, optimizer);
        std::unordered_map<std::string_view, const ParameterGroup*> groups;
        for (const ParameterGroup& group : optimizer.groups) {
            groups[group.id] = &group;
        }
        for (std::size_t i = 0; i < matches.size(); ++i) {
            const StateOwner& owner = optimizer.owners[i];
            if (matches[i].name.empty()) {
                ++m_links.unlinkedStates;
                continue;
            }
            Parameter& parameter = m_links.parameters.emplace_back(Parameter{.name = std::move(matches[i].name),
                                                                             .weight = matches[i].weight,
                                                                             .inferred = matches[i].inferred,
                                                                             .step = owner.step});
            for (const Parameter::State& state : owner.tensors) {
                if (m_links.parts[state.tensor] == Part::Master) {
                    parameter.master = state.tensor;
                } else {
                    parameter.state.push_back(state);
                }
            }
            if (const auto group = groups.find(owner.group); group != groups.end()) {
                applySettings(*group->second, parameter);
            }
        }
    }

    void linkMasters()
    {
        const std::vector<Tensor>& tensors = m_checkpoint.tensors;
        std::vector<std::string_view> names;
        names.reserve(m_masters.size());
        for (const std::size_t master : m_masters) {
            names.push_back(std::string_view(tensors[master].key).substr(masterRoot.size()));
        }
        std::unordered_map<std::string, std::size_t> byName;
        for (std::size_t i = 0; !names.empty() && i < m_links.parameters.size(); ++i) {
            byName.emplace(m_links.parameters[i].name, i);
        }
        std::unordered_set<const TensorSource*> linked;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (const auto found = byName.find(std::string(names[i])); found != byName.end()) {
                m_links.parameters[found->second].master = m_masters[i];
                linked.insert(tensors[m_masters[i]].stored.get());
            }
        }
        // Before the first step there are master weights but no state.
        const std::vector<OwnerMatch> matches =
            names.empty() ? std::vector<OwnerMatch>() : matchNames(m_checkpoint, m_weights, names);
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (linked.insert(tensors[m_masters[i]].stored.get()).second) {
                m_links.parameters.push_back(
                    {.name = matches[i].name, .weight = matches[i].weight, .master = m_masters[i]});
            }
        }
    }

    void indexByTensor()
    {
        const std::vector<Tensor>& tensors = m_checkpoint.tensors;
        m_links.parameterOf.resize(tensors.size());
        std::unordered_map<const TensorSource*, std::uint32_t> bySource;
        for (std::uint32_t p = 0; p < m_links.parameters.size(); ++p) {
            const Parameter& parameter = m_links.parameters[p];
            for (const std::optional<std::size_t> own : {parameter.weight, parameter.master}) {
                if (own) {
                    m_links.parameterOf[*own] = p;
                    bySource.emplace(tensors[*own].stored.get(), p);
                }
            }
            for (const Parameter::State& state : parameter.state) {
                m_links.parameterOf[state.tensor] = p;
            }
        }
        for (std::size_t i = 0; !bySource.empty() && i < tensors.size(); ++i) {
            if (const auto twin = bySource.find(tensors[i].stored.get());
                twin != bySource.end() && !m_links.parameterOf[i]) {
                m_links.parameterOf[i] = twin->second;
            }
        }
    }

    const Checkpoint& m_checkpoint;
    std::vector<OptimizerState> m_optimizers;
    std::vector<std::size_t> m_weights;
    std::vector<std::size_t> m_masters;
    ParameterLinks m_links;
};

void readStep(const Checkpoint& checkpoint, Parameter& parameter)
{
    const std::optional<std::size_t> position = parameter.findState("step");
    if (position && checkpoint.tensors[*position].values->elements() == 1) {
        failureOf([&] {
            double step = 0;
            castSource(checkpoint.tensors[*position].values, DType::Float64)
                ->read({0, 1}, std::as_writable_bytes(std::span(&step, 1)));
            parameter.step = step;
        });
    }
}

} // namespace

std::optional<std::size_t> Parameter::findState(std::string_view stateName) const
{
    const auto found = std::ranges::find(state, stateName, &State::name);
    return found == state.end() ? std::nullopt : std::optional(found->tensor);
}

ParameterLinks linkParameters(const Checkpoint& checkpoint, bool readSteps)
{
    ParameterLinks links = Linker(checkpoint).run();
    if (readSteps) {
        parallelFor(links.parameters.size(), Job::current().silent(),
                    [&](std::size_t i) { readStep(checkpoint, links.parameters[i]); });
    }
    return links;
}

} // namespace wscope
