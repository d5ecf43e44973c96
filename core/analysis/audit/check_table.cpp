#include "core/analysis/audit/check_table.h"

#include "core/analysis/audit/checks.h"

#include <algorithm>

namespace wscope {

std::span<const Check> allChecks()
{
    using namespace checks;
    using enum Needs;
    constexpr Severity error = Severity::Error;
    constexpr Severity warning = Severity::Warning;
    constexpr Severity note = Severity::Note;
    constexpr std::string_view noLoad = "This will not load as it is";
    constexpr std::string_view broken = "This loads, but will not work";
    constexpr std::string_view noResume = "Training may not resume well from this";
    constexpr std::string_view suspect = "This loads, but looks wrong";
    constexpr std::string_view take = repairs::TakeFromCheckpoint::label;
    constexpr std::string_view config = repairs::SetConfig::label;
    constexpr std::string_view clamp = repairs::ClampAtZero::label;
    constexpr std::string_view strip = repairs::StripPrefix::label;
    constexpr std::string_view set = repairs::SetElement::label;
    // clang-format off
    static const std::vector<Check> table{
        {"index-mismatch", warning, Opening, nullptr, "This may not load as it should"},
        {"rank-piece", warning, Opening, nullptr, "This is not the whole model"},
        {"unreadable-side-file", warning, Opening, nullptr, "This may not load"},
        {"duplicate-weights", note, Opening},
        {"unused-storage", note, Opening},
        {"partly-quantized", warning, Opening, nullptr, "This may not load"},
        {"repeated-key", note, Opening},

        {"dangerous-pickle", error, Index, dangerousGlobals, "This is not safe to load"},
        {"empty-checkpoint", error, Index, emptyCheckpoint, "There is nothing to load"},
        {"empty-weight", error, Index, emptyWeights, noLoad},
        {"missing-scale", error, Index, missingScales, broken},
        {"quantization-mismatch", error, Index, quantizationMismatches, noLoad},
        {"missing-layers", error, Index, missingLayers, noLoad, {repairs::RenumberLayers::label}},
        {"missing-tensor", error, Index, missingTensors, noLoad, {take}},
        {"wrong-shape", error, Index, wrongShapes, noLoad,
            {repairs::Transpose::label, repairs::Reshape::label, config, take}},
        {"vocabulary-mismatch", error, Index, vocabularyMismatch, "This does not fit its tokenizer"},
        {"unloadable-keys", error, Index, unloadableKeys, noLoad, {strip}},
        {"config-dtype", warning, Index, configDType, "This loads in another dtype", {config}},
        {"unknown-quantization", warning, Index, unknownQuantization, "This could not be checked in full"},
        {"wrapper-prefix", note, Index, wrapperPrefixes, {}, {strip}},
        {"own-code", note, Index, ownCode},

        {"bad-scale", error, Statistics, faultyCompanions, broken},
        {"damaged", error, Statistics, unreadableTensors, noLoad},
        {"not-finite", error, Statistics, notFinite, broken, {repairs::ReplaceNotFinite::label}},
        {"negative-variance", error, Statistics, negativeVariances, broken, {clamp}},
        {"negative-second-moment", error, Statistics, negativeSecondMoments, noResume, {clamp}},
        {"untrained-adapter", warning, Statistics, untrainedAdapter, "This loads, but does nothing"},
        {"zero-matrix", warning, Statistics, zeroMatrices, suspect, {take}},
        {"constant-matrix", warning, Statistics, constantMatrices, suspect, {take}},
        {"mislabelled-dtype", warning, Statistics, mislabelledDTypes, suspect, {take}},
        {"odd-scale", warning, Statistics, oddScales, suspect, {take}},
        {"spike", warning, Statistics, spikes, suspect, {set}},
        {"dead-rows", warning, Statistics, deadRows, suspect, {take}},
        {"copied-weights", warning, Statistics, copiedWeights, suspect, {take}},
        {"broken-position-ids", warning, Statistics, brokenPositionIds, suspect, {set}},
        {"state-mismatch", warning, Statistics, stateMismatches, noResume},
        {"missing-state", warning, Statistics, missingState, noResume},
        {"unmoved-state", warning, Statistics, unmovedState, noResume},
        {"halvable", note, Statistics, halvable, {}, {repairs::Cast::label}},
        {"float16-overflow", note, Statistics, beyondFloat16},

        {"master-mismatch", warning, Reading, masterWeights, noResume},
        {"replicas-disagree", warning, Reading, replicas, suspect},
        {"stale-weights", warning, Reading, staleWeights, "This loads old weights"},
        {"untrained-rows", note, Reading, untrainedRows},
    };
    // clang-format on
    return table;
}

const Check* findCheck(std::string_view id)
{
    const std::span<const Check> checks = allChecks();
    const auto found = std::ranges::find(checks, id, &Check::id);
    return found == checks.end() ? nullptr : &*found;
}

} // namespace wscope
