#include "core/analysis/audit/checks.h"
#include "core/analysis/compare/measure.h"
#include "core/analysis/maps/heat_map.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/ties.h"
#include "core/kernels/cast.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace wscope::checks {
namespace {

/// A tied model that stores both names should hold one matrix twice.
std::optional<Replica> tiedHead(const Checkpoint& checkpoint)
{
    const std::optional<HeadTie> tie = headTieOf(checkpoint);
    const bool isSaidToBeTied =
        tie && tie->isTied &&
        ((tie->isCausalModel && omitsDefaults(checkpoint)) || checkpoint.findValue(tiedSetting) != nullptr);
    // Quantizing may round the two differently.
    if (!isSaidToBeTied || tie->head == nullptr || tie->head->values == tie->embedding->values ||
        tie->head->shape() != tie->embedding->shape() || tie->head->encoding || tie->embedding->encoding) {
        return std::nullopt;
    }
    return Replica{tie->embedding->key, tie->headKey + ", which the config ties to it,", tie->embedding->values,
                   tie->head->values};
}

} // namespace

void masterWeights(Subject& subject)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    std::vector<Parameter*> pairs;
    std::uint64_t bytes = 0;
    for (Parameter& parameter : subject.links.parameters) {
        if (parameter.weight && parameter.master && subject.stats[*parameter.weight] &&
            subject.stats[*parameter.master] && isFloat(tensors[*parameter.weight].dtype()) &&
            tensors[*parameter.weight].shape() == tensors[*parameter.master].shape()) {
            pairs.push_back(&parameter);
            bytes += tensors[*parameter.weight].values->bytes() + tensors[*parameter.master].values->bytes();
        }
    }
    subject.job.beginStage("Comparing master weights", bytes);
    std::map<std::size_t, std::pair<const Tensor*, Difference>> apart;
    for (const Parameter* parameter : pairs) {
        const Tensor& weight = tensors[*parameter->weight];
        const Tensor& master = tensors[*parameter->master];
        // A whole step rather than half of one, as stochastic rounding may go either way.
        const NumericRange range = rangeOf(weight.dtype());
        const Difference difference =
            measureDifference(*master.values, *weight.values, {range.smallest, range.epsilon}, subject.job).difference;
        if (difference.beyondTolerance > difference.notFinite) {
            apart[*parameter->weight] = {&master, difference};
        }
    }
    subject.reportEach(subject.tensorsWhere([&](std::size_t i) { return apart.contains(i); }), [&](std::size_t i) {
        const auto& [master, difference] = apart.at(i);
        return Finding{
            .keys = {master->key},
            .message = fmt::format("{} and {} are more than one rounding apart in {}, by up to {}.", tensors[i].key,
                                   master->key, countOf(difference.beyondTolerance, "value"),
                                   formatNumber(difference.largestFinite)),
            .why = "Training resumes from the master weights, so whatever changed only the module's weights is lost.",
            .remedy = "Check that all files come from one step, and that edits were made to both copies."};
    });
}

void replicas(Subject& subject)
{
    std::vector<Replica> copies = subject.checkpoint.replicas;
    if (const std::optional<Replica> head = tiedHead(subject.checkpoint)) {
        copies.push_back(*head);
    }
    if (copies.empty()) {
        return;
    }
    std::uint64_t bytes = 0;
    for (const Replica& replica : copies) {
        bytes += replica.used->bytes() + replica.copy->bytes();
    }
    subject.job.beginStage("Comparing replicas", bytes);
    const TensorIndex index(subject.checkpoint);
    std::map<std::size_t, std::string> messages;
    for (const Replica& replica : copies) {
        const auto tensor = index.find(replica.key);
        if (!tensor || !subject.stats[*tensor] || messages.contains(*tensor) || replica.copy->problem() != nullptr) {
            continue;
        }
        const Difference difference = measureDifference(*makeTensor("", replica.used).values,
                                                        *makeTensor("", replica.copy).values, {}, subject.job)
                                          .difference;
        if (difference.changed > 0) {
            messages[*tensor] =
                fmt::format("{} and its copy in {} differ in {}, by up to {}.", replica.key, replica.file,
                            countOf(difference.changed, "value"), formatNumber(difference.maxAbs()));
        }
    }
    subject.reportEach(subject.tensorsWhere([&](std::size_t i) { return messages.contains(i); }), [&](std::size_t i) {
        return Finding{
            .message = messages.at(i),
            .why = "The copies should be equal. Only the first is shown and exported.",
            .remedy = "For a running statistic this is usual. For a weight, check how the copies are kept in step."};
    });
}

void untrainedRows(Subject& subject)
{
    constexpr std::uint64_t mostRows = 1 << 21;
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    std::vector<std::optional<std::uint64_t>> padding; // A model of several parts has a config for each.
    for (const PlainValue& value : subject.checkpoint.values) {
        if (isUnder(value.key, "config") && lastPart(value.key) == "pad_token_id") {
            padding.push_back(value.value.unsignedInteger());
        }
    }
    const auto embeddings = subject.tensorsWhere([&](std::size_t i) {
        return subject.isLearned(i) && tensors[i].values->shape().size() == 2 && tensors[i].shape()[0] <= mostRows &&
               meaningOf(tensors[i].key).module == ModuleKind::TokenEmbedding;
    });
    for (const std::size_t i : embeddings) {
        const Shape& shape = tensors[i].values->shape();
        // No norm is under its row's peak, and the median norm is at most this, so the scan often settles it.
        const Stats& stats = *subject.stats[i];
        const double mostMedian = stats.l2 * std::sqrt(2.0 / static_cast<double>(shape[0]));
        if (stats.finite() == stats.count && stats.rows.faintestPeak > mostMedian / 100) {
            continue;
        }
        const std::vector<double> norms =
            heatMapOf(tensors[i].values, {.plane = Plane::standard(shape), .mostRows = shape[0], .mostColumns = 1},
                      subject.job)
                .rowNorms;
        std::vector<double> sorted = norms;
        std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
        const double negligible = sorted[sorted.size() / 2] / 100;
        std::vector<std::string> rows;
        std::optional<std::uint64_t> first;
        for (std::uint64_t row = 0; row < norms.size(); ++row) {
            if (norms[row] < negligible && std::ranges::find(padding, row) == padding.end()) {
                rows.push_back(std::to_string(row));
                first = first.value_or(row * shape[1]);
            }
        }
        if (first) {
            subject.findings.push_back(
                {.keys = {tensors[i].key},
                 .message = fmt::format("{} has {} with less than 1% of the median norm: {}.", tensors[i].key,
                                        countOf(rows.size(), "row"), listOf(rows, 5)),
                 .why = "Such tokens were never trained. Using them in a chat template or in fine-tuning makes the "
                        "loss jump.",
                 .remedy = "Leave those tokens unused, or initialise their rows before training on them.",
                 .element = first});
        }
    }
}

} // namespace wscope::checks
