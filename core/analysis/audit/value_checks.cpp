#include "core/analysis/audit/peers.h"
#include "core/analysis/statistics/search.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/wrappers.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>
#include <unordered_set>

namespace wscope::checks {
namespace {

struct Spot {
    std::optional<std::uint64_t> element;
    std::string text; // " at [3, 17]"
};

Spot locate(const Subject& subject, std::size_t tensor, Sought sought)
{
    const SourcePtr& values = subject.checkpoint.tensors[tensor].values;
    const std::optional<std::uint64_t> element = findElement(values, sought, 0, subject.job.silent());
    return {element,
            element && !values->shape().empty() ? " at " + formatIndex(indexOf(*element, values->shape())) : ""};
}

bool hasModelContainer(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.tensors, [](const Tensor& tensor) {
        return tensor.nesting.size() > 1 && isWeightsRoot(partsOf(tensor.key, tensor.nesting).front().text);
    });
}

/// What a training script recorded beside the model. A class with no examples has NaN for its score, and a step that
/// mixed precision skipped has an infinite gradient norm.
bool isLogged(const Subject& subject, std::size_t i)
{
    const Tensor& tensor = subject.checkpoint.tensors[i];
    const std::string_view outer = partsOf(tensor.key, tensor.nesting).front().text;
    const std::string_view name = lastPart(tensor.key);
    const bool isOfTraining = subject.links.parts[i] == Part::Moment || subject.links.parts[i] == Part::Master;
    return !isOfTraining && !contains(outer, ".") && !isWeightsRoot(outer) && name != "weight" && name != "bias" &&
           !contains(name, "scale") && !name.starts_with("running_") &&
           (namesLog(outer) || namesLog(moduleOf(tensor.key)) || contains(name, "grad_norm") ||
            (outer == "meta" && namesLog(name)));
}

bool holdsBadValues(const Subject& subject, std::size_t i, bool hasLogs)
{
    const Tensor& tensor = subject.checkpoint.tensors[i];
    const Stats* stats = subject.stats[i];
    if (!stats || stats->finite() == stats->count || tensor.isCompanion || (hasLogs && isLogged(subject, i))) {
        return false;
    }
    const std::string_view name = lastPart(tensor.key);
    // Masks are made of infinities, and the range of an observer or a clamp starts as one.
    if (stats->nan == 0 && (isMask(tensor, *stats) || isRangeLimit(tensor.key))) {
        return false;
    }
    // A lone number outside the model, such as the best loss so far, is often infinite on purpose.
    return subject.links.parts[i] != Part::Other || stats->count > 1 || contains(name, "scale") || name == "step";
}

/// For each learned tensor, the lower median of the largest magnitudes in its role; NaN if it has no peer.
std::vector<double> roleMedians(const Subject& subject)
{
    std::vector<double> medians(subject.stats.size(), Stats::undefined);
    const auto magnitude = [&](std::size_t i) { return subject.stats[i]->largestMagnitude(); };
    for (std::vector<std::size_t> peers : subject.roles) {
        std::ranges::sort(peers, {}, magnitude);
        // Zeroed peers are the fault being looked for, so they do not set the standard.
        const auto alive = std::ranges::upper_bound(peers, 0.0, {}, magnitude);
        if (peers.size() > 1 && alive != peers.end()) {
            const double median = magnitude(alive[(peers.end() - alive - 1) / 2]);
            std::ranges::for_each(peers, [&](std::size_t i) { medians[i] = median; });
        }
    }
    return medians;
}

} // namespace

void unreadableTensors(Subject& subject)
{
    const auto failureAt = [&](std::size_t i) { return subject.cache->failure(subject.checkpoint.tensors[i].values); };
    const auto failed =
        subject.tensorsWhere([&](std::size_t i) { return !subject.stats[i] && !subject.explained[i] && failureAt(i); });
    subject.reportEach(failed, [&](std::size_t i) {
        return Finding{.message = fmt::format("{} could not be read: {}.", subject.keyOf(i), failureAt(i)->what()),
                       .why = "Its values are unknown, and it cannot be exported.",
                       .remedy = "Reload the checkpoint if it has changed; otherwise copy or download it again."};
    });
}

void notFinite(Subject& subject)
{
    const bool hasLogs = hasModelContainer(subject.checkpoint);
    const auto bad = subject.tensorsWhere([&](std::size_t i) { return holdsBadValues(subject, i, hasLogs); });
    subject.reportEach(bad, [&](std::size_t i) {
        const Stats& stats = *subject.stats[i];
        std::vector<std::string> counts;
        if (stats.nan > 0) {
            counts.push_back(formatInteger(stats.nan) + " NaN");
        }
        if (stats.inf > 0) {
            counts.push_back(formatInteger(stats.inf) + " Inf");
        }
        const Spot spot = locate(subject, i, Sought::NotFinite);
        const std::string_view lead = stats.nan + stats.inf > 1 ? ", the first" : ",";
        const bool isMoment = subject.links.parts[i] == Part::Moment;
        return Finding{
            .message = fmt::format("{} holds {} among {}{}{}.", subject.checkpoint.tensors[i].key, listOf(counts),
                                   countOf(stats.count, "value"), spot.text.empty() ? "" : lead, spot.text),
            .why = isMoment ? "The next optimizer step carries it into the weights."
                            : "One such value spreads to every output that depends on it.",
            .remedy = "Go back to the last checkpoint without it. If only a few values are bad, replace them.",
            .element = spot.element,
            .repair = offer(repairs::ReplaceNotFinite{})};
    });
}

void negativeSecondMoments(Subject& subject)
{
    const auto isNegative = [&](std::size_t i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        const Stats* stats = subject.stats[i];
        // Megatron puts the state's name before the parameter's.
        return stats && stats->min < 0 && isFloat(tensor.values->dtype()) &&
               (tensor.key.ends_with("exp_avg_sq") || contains(tensor.key, ".exp_avg_sq."));
    };
    subject.reportEach(subject.tensorsWhere(isNegative), [&](std::size_t i) {
        const Spot spot = locate(subject, i, Sought::Minimum);
        return Finding{
            .message = fmt::format("{} holds {}{}, but an average of squares cannot be negative.",
                                   subject.checkpoint.tensors[i].key, formatNumber(subject.stats[i]->min), spot.text),
            .why = "The state is corrupt or mixed up, and Adam's square root makes a NaN of it on the next step.",
            .remedy = "Resume from an earlier checkpoint, or clamp the tensor at zero.",
            .element = spot.element,
            .repair = offer(repairs::ClampAtZero{})};
    });
}

void spikes(Subject& subject)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    const std::vector<double> medians = roleMedians(subject);
    // Healthy models have vital outliers, so only a value that is large in itself and for its role counts.
    constexpr double largeInItself = 1000;
    constexpr double largeForItsRole = 100;
    const auto hasSpike = [&](std::size_t i) {
        return !subject.explained[i] && medians[i] > 0 &&
               subject.stats[i]->largestMagnitude() > std::max(largeInItself, largeForItsRole * medians[i]);
    };
    subject.reportEach(subject.tensorsWhere(hasSpike), [&](std::size_t i) {
        const Spot spot = locate(subject, i, Sought::LargestMagnitude);
        return Finding{
            .message =
                fmt::format("{} reaches a magnitude of {}{}, where its role's median is {}.", tensors[i].key,
                            formatNumber(subject.stats[i]->largestMagnitude()), spot.text, formatNumber(medians[i])),
            .why = "A flipped bit or a diverging step looks like this, and it overflows activations in 16 bits.",
            .remedy = "Look at the value in an earlier checkpoint. If it appeared at once, go back or correct it.",
            .element = spot.element,
            .repair = offer(repairs::SetElement{"0"}),
            .peers = peersOf(subject, i)};
    });
}

void halvable(Subject& subject)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    // Constants and a handful of round numbers fit in 16 bits by chance.
    constexpr std::uint64_t enoughToTell = 64;
    for (const DType narrow : {DType::BFloat16, DType::Float16}) {
        const auto found = subject.tensorsWhere([&](std::size_t i) {
            return subject.isLearned(i) && tensors[i].dtype() == DType::Float32 && !tensors[i].encoding &&
                   subject.stats[i]->narrowest == narrow && subject.stats[i]->std > 0 &&
                   subject.stats[i]->count >= enoughToTell;
        });
        std::unordered_set<SourcePtr> seen;
        std::uint64_t saving = 0;
        for (const std::size_t i : found) {
            saving += seen.insert(tensors[i].stored).second ? tensors[i].bytes() / 2 : 0;
        }
        if (!found.empty()) {
            subject.findings.push_back(
                {.keys = subject.keysOf(found),
                 .message =
                     fmt::format("{} only values that {} holds exactly.",
                                 countOf(found.size(), "float32 tensor has", "float32 tensors have"), nameOf(narrow)),
                 .why = "The weights were widened at some point, and take twice the room that they need.",
                 .remedy =
                     fmt::format("Convert them to {} to save {} with no loss.", nameOf(narrow), formatBytes(saving)),
                 .repair = offer(repairs::Cast{narrow})});
        }
    }
}

void beyondFloat16(Subject& subject)
{
    constexpr double roundsToInfinity = 65520;
    const std::vector<std::string> keys = subject.keysOf(subject.tensorsWhere([&](std::size_t i) {
        return subject.links.parts[i] != Part::Other && !subject.checkpoint.tensors[i].isCompanion &&
               isFloat(subject.checkpoint.tensors[i].values->dtype()) && subject.stats[i] &&
               subject.stats[i]->largestMagnitude() >= roundsToInfinity;
    }));
    if (!keys.empty()) {
        subject.findings.push_back({.keys = keys,
                                    .message = fmt::format("Values beyond float16's 65,504 are in {}.", listOf(keys)),
                                    .why = "A cast to float16 would make them infinite.",
                                    .remedy = "Use bfloat16, or keep these tensors in their dtype when converting."});
    }
}

} // namespace wscope::checks
