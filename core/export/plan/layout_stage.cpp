#include "core/base/numbers.h"
#include "core/export/plan/stage.h"
#include "core/layouts/conversion.h"
#include "core/layouts/rows.h"
#include "core/quantization/declaration.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope {
namespace {

/// Only the first copy is written, so the others must not differ from it.
void requireEqualReplicas(const Checkpoint& checkpoint, const layouts::Conversion& conversion, StageContext& context)
{
    std::unordered_set<std::string_view> written;
    for (const std::size_t origin : conversion.origins) {
        written.insert(checkpoint.tensors[origin].key);
    }
    std::uint64_t bytes = 0;
    for (const Replica& replica : checkpoint.replicas) {
        bytes += replica.used->bytes() + replica.copy->bytes();
    }
    context.job.beginStage("Comparing replicas", bytes);
    for (const Replica& replica : checkpoint.replicas) {
        if (!written.contains(replica.key) || layouts::holdSameValues(replica.used, replica.copy, context.job)) {
            continue;
        }
        const std::string cause = fmt::format("'{}' differs from its copy in {}", replica.key, replica.file);
        if (!context.options.partial) {
            throw Error(ErrorKind::Invalid, checkpoint.location, cause,
                        "check that all the files come from one save; --partial takes the first copy");
        }
        context.notes.push_back(cause + ", and the first copy is taken.");
    }
}

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    const ExportOptions& options = context.options;
    // A reference that transformers loads has its layout, whether or not that was asked for.
    const bool followsReference =
        context.reference && layouts::needsConversion(checkpoint) && !layouts::needsConversion(*context.reference);
    if (!options.transformersLayout && !followsReference) {
        return checkpoint;
    }
    layouts::Conversion conversion = layouts::toTransformers(checkpoint, *context.source, layouts::configOf(checkpoint),
                                                             layouts::Purpose::Export, context.job);
    requireEqualReplicas(checkpoint, conversion, context);
    for (const std::size_t position : conversion.leftOut) {
        context.leftOut.push_back({checkpoint.tensors[position].key, "no weight of the model"});
    }
    if (std::ranges::any_of(checkpoint.tensors, &Tensor::isEncoded)) {
        quantization::removeDeclaration(checkpoint);
        context.notes.emplace_back("Quantized weights are decoded to float32, so that their rows can move.");
    }
    if (!conversion.framework->hasTransformersNames) {
        context.notes.push_back(fmt::format("The layout is {}'s, and gives {} for transformers.",
                                            conversion.framework->name, countOf(conversion.tensors.size(), "tensor")));
    }
    std::ranges::move(conversion.notes, std::back_inserter(context.notes));
    checkpoint.tensors = std::move(conversion.tensors);
    context.followMovedValues(checkpoint, conversion.origins);
    dropTrainingValues(checkpoint);
    checkpoint.replicas.clear();
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    return {options.transformersLayout ? "huggingface" : ""};
}

} // namespace

Stage stages::layout()
{
    return {"layout", applyStage, settingsOf};
}

} // namespace wscope
