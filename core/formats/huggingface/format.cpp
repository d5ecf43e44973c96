#include "core/base/text.h"
#include "core/formats/diffusers/diffusers.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/huggingface/writer.h"
#include "core/formats/side_files/training_files.h"
#include "core/formats/side_files/weight_files.h"

namespace wscope::huggingface {
namespace {

/// A folder export has no place for other saved values, such as ZeRO's, and writes only the weights that a
/// loader takes by default.
bool fitsModelFolder(const Checkpoint& checkpoint)
{
    const TrainingFiles training(checkpoint);
    return !dataFilesOf(checkpoint).empty() && !contains(modelNameOf(checkpoint), ".") &&
           checkpoint.findFile(baseName(checkpoint.location)) == nullptr &&
           std::ranges::all_of(checkpoint.values, [&](const PlainValue& value) {
               return value.origin != ValueOrigin::State || training.holds(value);
           });
}

bool isPytorchFolder(const Checkpoint& checkpoint)
{
    return fitsModelFolder(checkpoint) && dataFilesOf(checkpoint).front()->name.ends_with(".bin");
}

bool isSafetensorsFolder(const Checkpoint& checkpoint)
{
    return fitsModelFolder(checkpoint) && !isPytorchFolder(checkpoint);
}

template <Layout (*LayOutModel)(const Checkpoint&, const LayoutOptions&)>
Layout layOutEachModel(const Checkpoint& checkpoint, const LayoutOptions& options)
{
    return diffusers::layOutPipeline(checkpoint, [&](const Checkpoint& model) { return LayOutModel(model, options); });
}

} // namespace

Format descriptor()
{
    return {
        .name = "huggingface",
        .abilities = {.hasTextMetadata = true, .isModelFolder = true},
        .folderReader = readerOfFolders<recognises, read>(),
        .writers = {{.target = Target::SafetensorsFolder,
                     .label = "Hugging Face folder (safetensors)",
                     .format = "safetensors",
                     .menuPlace = 60,
                     .splits = true,
                     .takesSideFiles = true,
                     .hasTextMetadata = true,
                     .layOut = layOutEachModel<layOutSafetensors>,
                     .reproduces = isSafetensorsFolder},
                    {.target = Target::PytorchFolder,
                     .label = "Hugging Face folder (PyTorch)",
                     .format = "pytorch",
                     .menuPlace = 70,
                     .splits = true,
                     .takesSideFiles = true,
                     .layOut = layOutEachModel<layOutPytorch>,
                     .reproduces = isPytorchFolder}},
    };
}

} // namespace wscope::huggingface
