#pragma once

#include "core/formats/format.h"

/// A Diffusers pipeline: model_index.json, and a folder for each component. Keys start with the component's name.
namespace wscope::diffusers {

constexpr std::string_view indexName = "model_index.json";

Format descriptor();

/// The names of the components that have weights. Empty unless the checkpoint is a pipeline.
std::vector<std::string> componentsOf(const Checkpoint& checkpoint);

/// Puts each component into its own folder, as `layOutModel` would write it alone. A checkpoint that is no
/// pipeline goes to `layOutModel` whole.
Layout layOutPipeline(const Checkpoint& checkpoint, const std::function<Layout(const Checkpoint&)>& layOutModel);

} // namespace wscope::diffusers
