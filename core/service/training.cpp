#include "core/service/training.h"

#include "core/analysis/statistics/computed_sources.h"
#include "core/service/hosts/client.h"

namespace wscope::service {

ParameterState parameterState(const Snapshot& snapshot, std::uint32_t tensor, const Job& job)
{
    const ParameterLinks& links = snapshot.linksWithSteps.get(job);
    ParameterState found{.parameter = links.parameters[links.parameterOf[tensor].value()]};
    const auto add = [&](const std::string& name, const SourcePtr& source, const std::string& key) {
        const Values values(source);
        const auto hosted = hosts::nameOf(source);
        found.items.push_back(
            {name, key, values, hosted ? hosts::statistics(*hosted, job) : values.distribution(job)->stats});
    };
    const auto addStored = [&](const std::string& name, std::optional<std::size_t> position) {
        if (position && snapshot.tensor(*position).isReadable() && name != "step") {
            add(name, snapshot.tensor(*position).values, snapshot.tensor(*position).key);
        }
    };
    addStored("weight", found.parameter.weight);
    addStored("master", found.parameter.master);
    const double weightNorm = found.items.empty() ? 0 : found.items.back().stats.l2;
    for (const Parameter::State& state : found.parameter.state) {
        addStored(state.name, state.tensor);
    }
    if (const auto update = adamUpdateOf(*snapshot.checkpoint, found.parameter);
        update && update->source->problem() == nullptr) {
        // The update depends on the whole state as it is edited now, and not on one tensor.
        if (const auto hosted = hosts::nameOf(*snapshot.checkpoint)) {
            hosts::remember(update->source,
                            {hosted->host, {hosts::ValuesName::Kind::AdamUpdate, {hosted->name, false, tensor}}});
        }
        add("Adam update", update->source, {});
        found.formula = "Adam update = " + update->formula;
        if (update->hasLearningRate && weightNorm > 0) {
            found.updateRatio = found.items.back().stats.l2 / weightNorm;
        }
    }
    return found;
}

} // namespace wscope::service
