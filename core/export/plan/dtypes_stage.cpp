#include "core/edit/casting.h"
#include "core/export/plan/dtype_choice.h"
#include "core/export/plan/stage.h"
#include "core/quantization/declaration.h"
#include "core/training/model_config.h"

namespace wscope {
namespace {

/// Returns nothing if a value that does not fit is an error.
std::optional<OnOverflow> onOverflowOf(OverflowPolicy policy)
{
    switch (policy) {
    case OverflowPolicy::Clamp:
        return OnOverflow::Clamp;
    case OverflowPolicy::Allow:
        return OnOverflow::Allow;
    default:
        return std::nullopt;
    }
}

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    const ExportOptions& options = context.options;
    DTypeChoice choice = chooseDTypes(checkpoint, context.origins, options, context.job);
    std::ranges::move(choice.notes, std::back_inserter(context.notes));
    const std::vector<std::size_t> positions = castTensors(checkpoint, choice.dtypes, onOverflowOf(options.onOverflow));
    if (positions.size() < context.origins.size()) {
        context.followTensors(positions);
        if (quantization::isDeclared(checkpoint)) {
            context.notes.emplace_back(
                "Only some weights are dequantized, and the config's quantization_config still describes them all.");
        }
    }
    const bool isAsReference = !options.like.empty() && dtypeReferenceOf(options) == options.like;
    const bool casts = std::ranges::any_of(choice.dtypes, [](const auto& dtype) { return dtype.has_value(); });
    if (!isAsReference && (options.inference || options.transformersLayout || casts)) {
        declareMainDType(checkpoint);
    }
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    // The dtypes that were chosen are in the digest with each tensor.
    return {std::string(nameOf(options.onOverflow))};
}

} // namespace

Stage stages::dtypes()
{
    return {"dtypes", applyStage, settingsOf};
}

} // namespace wscope
