#include "core/analysis/audit/checks.h"
#include "core/analysis/statistics/distribution.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/io/input_errors.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>
#include <map>

namespace wscope::checks {
namespace {

using State = Encoding::State;
using Use = Encoding::Use;

constexpr std::string_view getItAgain = "Download or quantize the model again, with the config that belongs to it.";

std::vector<std::size_t> weightsIn(const Subject& subject, State state)
{
    return subject.tensorsWhere([&](std::size_t i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        return tensor.isEncoded() && tensor.encoding->state == state;
    });
}

std::string faultSentence(const Tensor& weight)
{
    return fmt::format("{} cannot be decoded: {}.", weight.key, weight.encoding->fault);
}

Finding mismatchFinding(std::string message)
{
    return {.check = "quantization-mismatch",
            .message = std::move(message),
            .why = "A loader either fails, or pairs codes with the wrong scales and gives nonsense.",
            .remedy = std::string(getItAgain)};
}

/// By source. A selection may have left a companion out of the scan, and bytes may be exponents.
class CompanionStats {
public:
    explicit CompanionStats(const Subject& subject) : m_job(subject.job.silent())
    {
        for (std::size_t i = 0; i < subject.stats.size(); ++i) {
            if (subject.checkpoint.tensors[i].isCompanion && subject.stats[i]) {
                m_scanned.emplace(subject.checkpoint.tensors[i].stored.get(), &*subject.stats[i]);
            }
        }
    }

    std::optional<Stats> of(const SourcePtr& stored) const
    {
        if (const auto found = m_scanned.find(stored.get()); found != m_scanned.end()) {
            return *found->second;
        }
        std::optional<Stats> stats;
        failureOf(
            [&] { stats = isPlain(stored->dtype()) ? std::optional(scanDistribution(stored, m_job).stats) : stats; });
        return stats;
    }

private:
    Job m_job;
    std::unordered_map<const TensorSource*, const Stats*> m_scanned;
};

/// What is wrong with a companion that holds factors; empty if nothing is.
std::string faultInScale(const Encoding& encoding, const Encoding::Companion& companion, const Stats& stats)
{
    // bitsandbytes' bytes are codes. All others are E8M0 exponents, whose 255 is NaN.
    const bool isExponent =
        companion.stored->dtype() == DType::UInt8 && companion.use == Use::Scale && !companion.name.ends_with("absmax");
    if (stats.nan > 0 || (isExponent && stats.max == 255)) {
        return "a NaN";
    }
    if (stats.inf > 0) {
        return "an infinity";
    }
    const bool mayBeNegative = encoding.hasSignedScales || companion.use != Use::Scale;
    return stats.min < 0 && !mayBeNegative ? "a negative scale, " + formatNumber(stats.min) : "";
}

} // namespace

void missingScales(Subject& subject)
{
    subject.reportEach(weightsIn(subject, State::MissingScale), [&](std::size_t i) {
        return Finding{
            .message = faultSentence(subject.checkpoint.tensors[i]),
            .why = "Codes mean nothing without their scales. A loader fills in ones or random values, and the "
                   "model gives nonsense.",
            .remedy = "Take the scales from the checkpoint that this was made from, or quantize the model again."};
    });
}

void quantizationMismatches(Subject& subject)
{
    subject.reportEach(weightsIn(subject, State::Mismatch),
                       [&](std::size_t i) { return mismatchFinding(faultSentence(subject.checkpoint.tensors[i])); });
}

void unknownQuantization(Subject& subject)
{
    for (const State state : {State::UnknownScheme, State::UnknownVariant}) {
        if (const std::vector<std::size_t> weights = weightsIn(subject, state); !weights.empty()) {
            const Tensor& first = subject.checkpoint.tensors[weights.front()];
            subject.findings.push_back(
                {.keys = subject.keysOf(weights),
                 .message = faultSentence(first) +
                            (weights.size() > 1 ? fmt::format(" Nor can {} more.", weights.size() - 1) : ""),
                 .why = "The values of these weights were not checked. They may well be sound, and an export copies "
                        "their bytes.",
                 .remedy = "To look at them, dequantize the model with the library that wrote it."});
        }
    }
}

void faultyCompanions(Subject& subject)
{
    const CompanionStats companions(subject);
    std::map<std::size_t, Finding> found;
    for (const std::size_t i : weightsIn(subject, State::Decoded)) {
        const Tensor& weight = subject.checkpoint.tensors[i];
        const Encoding& encoding = *weight.encoding;
        for (const Encoding::Companion& companion : encoding.companions) {
            const std::optional<Stats> stats =
                companion.use == Use::Description ? std::nullopt : companions.of(companion.stored);
            const std::string key =
                weight.key.substr(0, weight.key.size() - std::min(weight.key.size(), encoding.storedName.size())) +
                companion.name;
            if (!stats || found.contains(i)) {
                continue;
            }
            if (companion.use == Use::GroupIndex &&
                (stats->min < 0 || stats->max >= static_cast<double>(encoding.groups))) {
                found[i] = mismatchFinding(fmt::format("{} names group {}, but the scales are for groups 0 to {}.", key,
                                                       stats->min < 0 ? stats->min : stats->max, encoding.groups - 1));
                found[i].keys = {key};
            } else if (const std::string fault = faultInScale(encoding, companion, *stats); !fault.empty()) {
                found[i] = {
                    .keys = {key},
                    .message = fmt::format("{} holds {}.", key, fault),
                    .why = "Every weight or input that shares this scale is wrong, and so is all that depends on it.",
                    .remedy = "Quantize the model again; calibration data that overflowed is the usual cause."};
            }
        }
    }
    subject.reportEach(found);
    // The values that these weights decode to need no finding of their own.
    for (const auto& [weight, finding] : found) {
        subject.stats[weight] = nullptr;
        subject.explained[weight] = true;
    }
}

} // namespace wscope::checks
