#include "core/analysis/audit/checks.h"
#include "core/analysis/statistics/search.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/roles.h"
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

/// A score that a training script saved beside the model. A class with no examples has NaN for one.
bool isMetric(const Subject& subject, const Tensor& tensor)
{
    const std::string outer = toLower(partsOf(tensor.key, tensor.nesting).front().text);
    const std::string_view name = lastPart(tensor.key);
    const std::set<std::string_view> words{"best",     "metric", "metrics", "iou",  "miou",   "acc",
                                           "accuracy", "score",  "scores",  "loss", "losses", "history"};
    return !contains(outer, ".") && name != "weight" && name != "bias" && !contains(tensor.key, "scale") &&
           std::ranges::any_of(split(outer, '_'), [&](std::string_view word) { return words.contains(word); }) &&
           std::ranges::any_of(subject.checkpoint.tensors, [](const Tensor& other) {
               return other.nesting.size() > 1 && isWeightsRoot(partsOf(other.key, other.nesting).front().text);
           });
}

bool holdsBadValues(const Subject& subject, std::size_t i)
{
    const Tensor& tensor = subject.checkpoint.tensors[i];
    const std::optional<Stats>& stats = subject.stats[i];
    if (!stats || stats->finite() == stats->count || tensor.isCompanion || isMetric(subject, tensor)) {
        return false;
    }
    const std::string_view name = lastPart(tensor.key);
    // Masks are made of infinities, and a quantization observer's range starts as one.
    if (stats->nan == 0 && (isMask(tensor, *stats) || name == "min_val" || name == "max_val")) {
        return false;
    }
    // A lone number outside the model, such as the best loss so far, is often infinite on purpose.
    return subject.links.parts[i] != Part::Other || stats->count > 1 || contains(name, "scale") || name == "step";
}

/// For each learned tensor, the lower median of the largest magnitudes in its role; NaN if it has no peer.
std::vector<double> roleMedians(const Subject& subject)
{
    std::unordered_map<std::string, std::vector<std::size_t>> roles;
    for (std::size_t i = 0; i < subject.stats.size(); ++i) {
        subject.job.throwIfStopped();
        if (subject.isLearned(i) && subject.stats[i]->finite() > 0) {
            roles[roleOf(subject.checkpoint.tensors[i].key)].push_back(i);
        }
    }
    std::vector<double> medians(subject.stats.size(), Stats::undefined);
    const auto magnitude = [&](std::size_t i) { return subject.stats[i]->largestMagnitude(); };
    for (auto& [role, peers] : roles) {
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

void notFinite(Subject& subject)
{
    const auto bad = subject.tensorsWhere([&](std::size_t i) { return holdsBadValues(subject, i); });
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
        const bool isMoment = subject.links.parts[i] == Part::Moment;
        return Finding{"not-finite",
                       Severity::Error,
                       {},
                       fmt::format("{} holds {} among {}{}{}.", subject.checkpoint.tensors[i].key, listOf(counts),
                                   countOf(stats.count, "value"),
                                   spot.text.empty()           ? ""
                                   : stats.nan + stats.inf > 1 ? ", the first"
                                                               : ",",
                                   spot.text),
                       isMoment ? "The next optimizer step carries it into the weights."
                                : "One such value spreads to every output that depends on it.",
                       "Go back to the last checkpoint without it. If only a few values are bad, replace them.",
                       spot.element};
    });
}

void negativeSecondMoments(Subject& subject)
{
    const auto isNegative = [&](std::size_t i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        const std::optional<Stats>& stats = subject.stats[i];
        // Megatron puts the state's name before the parameter's.
        return stats && stats->min < 0 && isFloat(tensor.values->dtype()) &&
               (tensor.key.ends_with("exp_avg_sq") || contains(tensor.key, ".exp_avg_sq."));
    };
    subject.reportEach(subject.tensorsWhere(isNegative), [&](std::size_t i) {
        const Spot spot = locate(subject, i, Sought::Minimum);
        return Finding{"negative-second-moment",
                       Severity::Error,
                       {},
                       fmt::format("{} holds {}{}, but an average of squares cannot be negative.",
                                   subject.checkpoint.tensors[i].key, formatNumber(subject.stats[i]->min), spot.text),
                       "The state is corrupt or mixed up, and Adam's square root makes a NaN of it on the next step.",
                       "Resume from an earlier checkpoint, or clamp the tensor at zero.",
                       spot.element};
    });
}

void oddOnesAmongPeers(Subject& subject)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    const std::vector<double> medians = roleMedians(subject);
    const auto isZeroed = [&](std::size_t i) {
        return medians[i] > 0 && tensors[i].shape().size() >= 2 && subject.stats[i]->zero == subject.stats[i]->count;
    };
    subject.reportEach(subject.tensorsWhere(isZeroed), [&](std::size_t i) {
        return Finding{
            "zero-matrix",
            Severity::Warning,
            {},
            fmt::format("{} is all zeros, unlike other tensors of its role.", tensors[i].key),
            "A shard that was never written, or a merge that missed it, leaves zeros; this part then does nothing.",
            "Compare with an earlier checkpoint. If the layer was zeroed on purpose, ignore this."};
    });

    // Healthy models have vital outliers, so only a value that is large in itself and for its role counts.
    constexpr double largeInItself = 1000;
    constexpr double largeForItsRole = 100;
    const auto hasSpike = [&](std::size_t i) {
        return medians[i] > 0 &&
               subject.stats[i]->largestMagnitude() > std::max(largeInItself, largeForItsRole * medians[i]);
    };
    subject.reportEach(subject.tensorsWhere(hasSpike), [&](std::size_t i) {
        const Spot spot = locate(subject, i, Sought::LargestMagnitude);
        return Finding{"spike",
                       Severity::Warning,
                       {},
                       fmt::format("{} reaches a magnitude of {}{}, where its role's median is {}.", tensors[i].key,
                                   formatNumber(subject.stats[i]->largestMagnitude()), spot.text,
                                   formatNumber(medians[i])),
                       "A flipped bit or a diverging step looks like this, and it overflows activations in 16 bits.",
                       "Look at the value in an earlier checkpoint. If it appeared at once, go back or correct it.",
                       spot.element};
    });
}

void untrainedAdapter(Subject& subject)
{
    const auto halves = subject.tensorsWhere(
        [&](std::size_t i) { return subject.isLearned(i) && contains(subject.checkpoint.tensors[i].key, "lora_B"); });
    if (!halves.empty() &&
        std::ranges::all_of(halves, [&](std::size_t i) { return subject.stats[i]->zeroShare() == 1; })) {
        subject.findings.push_back({"untrained-adapter", Severity::Warning, subject.keysOf(halves),
                                    fmt::format("Every lora_B is zero ({}).", countOf(halves.size(), "tensor")),
                                    "That is how an adapter starts, so this one changes nothing in the model.",
                                    "Check that the adapter's parameters were trainable, and saved after training."});
    }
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
                {"halvable", Severity::Note, subject.keysOf(found),
                 fmt::format("{} only values that {} holds exactly.",
                             countOf(found.size(), "float32 tensor has", "float32 tensors have"), nameOf(narrow)),
                 "The weights were widened at some point, and take twice the room that they need.",
                 fmt::format("Convert them to {} to save {} with no loss.", nameOf(narrow), formatBytes(saving)),
                 std::nullopt, narrow});
        }
    }
}

void beyondFloat16(Subject& subject)
{
    constexpr double roundsToInfinity = 65520;
    const std::vector<std::string> keys = subject.keysOf(subject.tensorsWhere([&](std::size_t i) {
        return subject.links.parts[i] != Part::Other && !subject.checkpoint.tensors[i].isCompanion && isFloat(subject.checkpoint.tensors[i].values->dtype()) &&
               subject.stats[i] && subject.stats[i]->largestMagnitude() >= roundsToInfinity;
    }));
    if (!keys.empty()) {
        subject.findings.push_back({"float16-overflow", Severity::Note, keys,
                                    fmt::format("Values beyond float16's 65,504 are in {}.", listOf(keys)),
                                    "A cast to float16 would make them infinite.",
                                    "Use bfloat16, or keep these tensors in their dtype when converting."});
    }
}

} // namespace wscope::checks
