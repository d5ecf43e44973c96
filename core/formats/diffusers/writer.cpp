#include "core/formats/diffusers/diffusers.h"
#include "core/formats/side_files/components.h"
#include "core/formats/side_files/side_files.h"
#include "core/quantization/declaration.h"
#include "core/training/model_config.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::diffusers {
namespace {

Checkpoint takeComponent(Checkpoint& pipeline, const std::string& name)
{
    Checkpoint component{.location = pipeline.location,
                         .tensors = takeEntries(pipeline.tensors, name),
                         .values = takeEntries(pipeline.values, name)};
    std::erase_if(pipeline.files, [&](const CheckpointFile& file) {
        const bool isInside = file.name.starts_with(name + "/");
        if (isInside) {
            component.files.emplace_back(file).name.erase(0, name.size() + 1);
        }
        return isInside;
    });
    // The export's stages see only a config at the top.
    if (std::ranges::none_of(component.tensors, &Tensor::isEncoded)) {
        quantization::removeDeclaration(component);
    }
    if (configDTypeOf(component)) {
        declareMainDType(component);
    }
    return component;
}

} // namespace

std::vector<std::string> componentsOf(const Checkpoint& checkpoint)
{
    std::vector<std::string> names;
    if (checkpoint.findFile(indexName) == nullptr) {
        return names;
    }
    for (const CheckpointFile& file : checkpoint.files) {
        const std::string name = file.name.substr(0, file.name.find('/'));
        if (file.role == FileRole::Data && !name.empty() && name != file.name &&
            std::ranges::find(names, name) == names.end()) {
            names.push_back(name);
        }
    }
    // With --root, one component has become the whole.
    const auto isInComponent = [&](const Tensor& tensor) {
        return std::ranges::any_of(names, [&](const std::string& name) { return isUnder(tensor.key, name); });
    };
    return std::ranges::any_of(checkpoint.tensors, isInComponent) ? names : std::vector<std::string>();
}

Layout layOutPipeline(const Checkpoint& checkpoint, const std::function<Layout(const Checkpoint&)>& layOutModel)
{
    if (componentsOf(checkpoint).empty()) {
        return layOutModel(checkpoint);
    }
    Checkpoint rest = checkpoint;
    Layout layout;
    for (const std::string& name : componentsOf(checkpoint)) {
        const Checkpoint component = takeComponent(rest, name);
        if (component.tensors.empty()) {
            layout.notes.push_back(
                fmt::format("Nothing of “{}” is selected, and the pipeline will not load without it.", name));
            continue;
        }
        Layout own = layOutModel(component);
        for (FileLayout& file : own.files) {
            file.name = name + "/" + file.name;
            layout.files.push_back(std::move(file));
        }
        for (const Omission& omission : own.leftOut) {
            layout.leftOut.push_back({joinKey(name, omission.key), omission.reason});
        }
        std::ranges::move(own.notes, std::back_inserter(layout.notes));
    }
    if (!rest.tensors.empty()) {
        throw Error(ErrorKind::Invalid, rest.tensors.front().key, "it is under none of the pipeline's components",
                    "keep each key's first part, or export to a single file");
    }
    std::ranges::move(layOutSideFiles(rest), std::back_inserter(layout.files));
    return layout;
}

} // namespace wscope::diffusers
