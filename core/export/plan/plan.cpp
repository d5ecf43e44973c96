#include "core/export/plan/plan.h"
#include "core/base/digest.h"
#include "core/checkpoint/encoding.h"
#include "core/export/plan/cautions.h"
#include "core/export/plan/output_place.h"
#include "core/export/plan/replacement.h"
#include "core/export/plan/stage.h"
#include "core/formats/formats.h"
#include "core/io/location.h"
#include "core/io/platform/output.h"
#include "core/quantization/recognition.h"
#include "core/quantization/widening.h"

namespace wscope {
namespace {

void checkOutputName(const ExportOptions& options)
{
    if (isRemote(options.output)) {
        throw Error(ErrorKind::Invalid, options.output, "an export cannot be written to a URL",
                    "write it to a local folder, and upload that");
    }
    if (infoOf(options.target).isFolder() && hasForeignExtension(options.output) && !isRealFolder(options.output)) {
        throw Error(ErrorKind::Unsupported, options.output, "files of this kind cannot be written",
                    "choose another extension, or make the folder first if it is to have this name");
    }
}

void listTensors(Checkpoint written, std::vector<Tensor> origins, ExportPlan& plan)
{
    // A loader applies the scales that it finds beside the written codes.
    attachEncodings(written);
    plan.tensors.reserve(origins.size());
    for (std::size_t i = 0; i < origins.size(); ++i) {
        Tensor& tensor = written.tensors[i];
        plan.tensors.push_back({std::move(tensor.key), std::move(origins[i]), tensor.stored, tensor.values,
                                tensor.encoding, tensor.isCompanion});
    }
}

void runStages(ExportPlan& plan, Auditing auditing, const Job& job)
{
    StageContext context{.options = plan.options, .job = job, .source = plan.source};
    Checkpoint checkpoint = *plan.source;
    Sha256 digest;
    for (const Stage& stage : exportStages()) {
        checkpoint = stage.apply(std::move(checkpoint), context);
        digest.addField(stage.name);
        for (const std::string& setting : stage.settings(plan.options)) {
            digest.addField(setting);
        }
    }
    requireWholeGroups(checkpoint);
    plan.source = context.source;
    plan.stagesDigest = digest.finish();
    plan.sourceBytes = context.selectedBytes;
    std::ranges::move(cautionsOn(checkpoint, plan.options, job), std::back_inserter(context.notes));
    if (auditing == Auditing::Always || !checkpoint.editDigest.empty()) {
        plan.faults = faultsOf(checkpoint, plan.options.target);
    }
    plan.layout = layOut(checkpoint, plan.options.target, plan.options.layout);
    plan.layout.leftOut.insert(plan.layout.leftOut.begin(), context.leftOut.begin(), context.leftOut.end());
    plan.layout.notes.insert(plan.layout.notes.begin(), context.notes.begin(), context.notes.end());
    listTensors(std::move(checkpoint), std::move(context.origins), plan);
}

} // namespace

std::uint64_t PlannedTensor::wholeSourceBytes() const
{
    return source.isEncoded() ? source.encoding->bytes() : source.bytes();
}

std::uint64_t PlannedTensor::wholeWrittenBytes() const
{
    return encoding && !isCompanion ? encoding->bytes() : written->bytes();
}

std::string PlannedTensor::sourceLabel() const
{
    if (isAdded()) {
        return {};
    }
    return source.isEncoded() ? source.encoding->label : std::string(nameOf(source.dtype()));
}

std::string PlannedTensor::writtenLabel() const
{
    return encoding && !isCompanion ? encoding->label : std::string(nameOf(written->dtype()));
}

ExportPlan planExport(CheckpointPtr source, const ExportOptions& options, const Job& job, Auditing auditing)
{
    ExportPlan plan{.source = std::move(source), .options = options};
    plan.opened = plan.source;
    plan.options.output = normaliseLocation(options.output);
    checkOutputName(plan.options);
    runStages(plan, auditing, job);
    for (const FileLayout& file : plan.layout.files) {
        plan.outputBytes += file.size;
    }
    if (!plan.options.output.empty()) {
        plan.freeBytes = freeSpaceAt(plan.options.output);
        plan.outputExists = isOccupied(plan.options.output, infoOf(options.target).isFolder());
        const Replacement replacement = replacementBy(plan);
        refuseHarmToSource(plan, replacement);
        std::ranges::move(notesOn(plan, replacement), std::back_inserter(plan.layout.notes));
    }
    return plan;
}

} // namespace wscope
