#include "core/analysis/statistics/computed_sources.h"

#include "core/base/numbers.h"
#include "core/tensor/mapped_source.h"

#include <cmath>

namespace wscope {

SourcePtr differenceSource(const SourcePtr& left, SourcePtr right)
{
    return mappedSource(
        DType::Float64, left, std::move(right), [](std::span<double> values, std::span<const double> others) {
            for (std::size_t i = 0; i < values.size(); ++i) {
                const bool same = values[i] == others[i] || (std::isnan(values[i]) && std::isnan(others[i]));
                values[i] = same ? 0 : others[i] - values[i];
            }
        });
}

std::optional<AdamUpdate> adamUpdateOf(const Checkpoint& checkpoint, const Parameter& parameter)
{
    const auto first = parameter.findState("exp_avg");
    const auto largest = parameter.findState("max_exp_avg_sq");
    const auto second = largest ? largest : parameter.findState("exp_avg_sq");
    if (!first || !second ||
        checkpoint.tensors[*first].values->shape() != checkpoint.tensors[*second].values->shape()) {
        return std::nullopt;
    }
    const bool corrected = parameter.step && *parameter.step > 0 && parameter.beta1 && parameter.beta2;
    const double firstCorrection = corrected ? 1 - std::pow(*parameter.beta1, *parameter.step) : 1;
    const double secondCorrection = corrected ? 1 - std::pow(*parameter.beta2, *parameter.step) : 1;
    const double epsilon = parameter.epsilon.value_or(1e-8);
    const double rate = parameter.learningRate.value_or(1);

    AdamUpdate update{.hasLearningRate = parameter.learningRate.has_value()};
    update.formula = std::string(update.hasLearningRate ? "−lr · " : "−") + "m / (√v + ε)";
    update.formula += corrected ? ", bias-corrected for step " + formatNumber(*parameter.step, 12)
                                : ", with no bias correction, as the step or betas are not stored";
    update.formula += largest ? "; v is max_exp_avg_sq" : "";
    update.formula += parameter.epsilon ? "" : "; ε is taken as 1e-8";
    update.formula += update.hasLearningRate ? "" : "; the learning rate is not stored";
    update.source = mappedSource(DType::Float64, checkpoint.tensors[*first].values, checkpoint.tensors[*second].values,
                                 [=](std::span<double> m, std::span<const double> v) {
                                     for (std::size_t i = 0; i < m.size(); ++i) {
                                         m[i] *=
                                             -rate / firstCorrection / (std::sqrt(v[i] / secondCorrection) + epsilon);
                                     }
                                 });
    return update;
}

} // namespace wscope
