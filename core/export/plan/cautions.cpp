#include "core/export/plan/cautions.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/opening/folder.h"
#include "core/formats/opening/open.h"
#include "core/io/input_errors.h"
#include "core/quantization/scales.h"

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

void checkScales(const Checkpoint& written, const ExportOptions& options, Cautions& cautions)
{
    if (std::ranges::none_of(written.tensors, [](const Tensor& tensor) { return tensor.isEncoded(); })) {
        return;
    }
    Checkpoint reopened;
    for (const Tensor& tensor : written.tensors) {
        reopened.tensors.push_back(makeTensor(tensor.key, tensor.stored));
    }
    attachScales(reopened);
    std::vector<std::string> parted;
    for (std::size_t i = 0; i < written.tensors.size(); ++i) {
        if (written.tensors[i].isEncoded() && !reopened.tensors[i].isEncoded()) {
            parted.push_back(written.tensors[i].key);
        }
    }
    if (!parted.empty()) {
        cautions.push_back(
            fmt::format("The scales of {} are left out or no longer named after it, so only its raw codes "
                        "remain: {}. Keep each with its scales, or cast it to a wider dtype.",
                        countOf(parted.size(), "fp8 weight"), listOf(parted)));
    }
    if (std::ranges::any_of(written.values, givesBlockSizes) && !infoOf(options.target).splits) {
        cautions.emplace_back("Only the config says how large the blocks of the fp8 scales are. Without it a reader "
                              "must guess, so keep it beside the export.");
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

Cautions cautionsOn(const Checkpoint& written, const ExportOptions& options, const Job& job)
{
    Cautions cautions;
    if (!options.sideFilesFrom.empty()) {
        compareKeys(written, options.sideFilesFrom, job, cautions);
    }
    checkScales(written, options, cautions);

    if (isPipelineComponent(written)) {
        cautions.push_back(fmt::format("This is only the “{}” folder of a Diffusers pipeline, which needs its "
                                       "model_index.json and other folders too.",
                                       baseName(written.location)));
    }
    return cautions;
}

} // namespace wscope
