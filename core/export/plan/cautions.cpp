#include "core/export/plan/cautions.h"

#include "core/analysis/audit/audit.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/formats/opening/folder.h"
#include "core/formats/opening/open.h"
#include "core/io/input_errors.h"
#include "core/quantization/declaration.h"
#include "core/quantization/recognition.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

using Cautions = std::vector<std::string>;

/// from_pretrained only logs keys that it cannot place, and runs on random weights.
void compareKeys(const Checkpoint& written, const std::string& location, const Job& job, Cautions& cautions)
{
    Checkpoint model;
    failureOf([&] { model = openCheckpoint(location, {}, job.silent()); });
    const TensorIndex known(model);
    const auto isKnown = [&](const Tensor& tensor) { return known.find(tensor.key).has_value(); };
    if (!model.tensors.empty() && !written.tensors.empty() && std::ranges::none_of(written.tensors, isKnown)) {
        cautions.push_back(
            fmt::format("The export shares no key with {}: it has “{}” where that has “{}”. If from_pretrained "
                        "reports missing weights, choose a root or rename the keys.",
                        location, written.tensors.front().key, model.tensors.front().key));
    }
}

void checkQuantizedWeights(const Checkpoint& written, const ExportOptions& options, Cautions& cautions)
{
    std::vector<const Tensor*> undecoded;
    bool needsConfig = false;
    for (const Tensor& tensor : written.tensors) {
        needsConfig = needsConfig || (tensor.isEncoded() && !tensor.encoding->declarationDigest.empty());
        if (tensor.isEncoded() && tensor.encoding->state != Encoding::State::Decoded) {
            undecoded.push_back(&tensor);
        }
    }
    if (!undecoded.empty()) {
        cautions.push_back(fmt::format("Copied byte for byte, and not decoded: {}. The first is {}: {}.",
                                       countOf(undecoded.size(), "quantized weight"), undecoded.front()->key,
                                       undecoded.front()->encoding->fault));
    }
    const auto isInSideFile = [](const PlainValue& value) {
        return value.origin == ValueOrigin::SideFile && quantization::declares(value);
    };
    if (needsConfig && !infoOf(options.target).takesSideFiles && std::ranges::any_of(written.values, isInSideFile)) {
        cautions.emplace_back(
            "Only the config says how the weights are packed and how large the blocks of their scales "
            "are. Keep it beside the export, or export to a folder.");
    }
}

bool isPipelineComponent(const Checkpoint& checkpoint)
{
    bool found = false;
    if (checkpoint.findValue("config._diffusers_version") != nullptr) {
        failureOf([&] { found = Folder(checkpoint.location).parent().hasFile("model_index.json"); });
    }
    return found;
}

} // namespace

std::vector<Finding> faultsOf(Checkpoint written, Target target)
{
    // What is wrong with the source's files, such as a dangerous pickle, is not written again.
    written.findings.clear();
    written.damage.clear();
    written.pickleGlobals.clear();
    attachEncodings(written);
    if (!infoOf(target).takesSideFiles) {
        std::erase_if(written.values, [](const PlainValue& value) { return value.origin == ValueOrigin::SideFile; });
    }
    std::vector<Finding> faults = auditStructure(written).findings;
    std::erase_if(faults, [](const Finding& finding) { return finding.severity != Severity::Error; });
    return faults;
}

Cautions cautionsOn(const Checkpoint& written, const ExportOptions& options, const Job& job)
{
    Cautions cautions;
    if (!options.sideFilesFrom.empty()) {
        compareKeys(written, options.sideFilesFrom, job, cautions);
    }
    checkQuantizedWeights(written, options, cautions);

    if (isPipelineComponent(written)) {
        cautions.push_back(fmt::format("This is only the “{}” folder of a Diffusers pipeline, which needs its "
                                       "model_index.json and other folders too.",
                                       baseName(written.location)));
    }
    return cautions;
}

} // namespace wscope
