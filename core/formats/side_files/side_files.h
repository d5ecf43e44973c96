#pragma once

#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"
#include "core/formats/writing/layout.h"

#include <array>

namespace wscope {

/// The JSON files whose content is listed as values, each under its stem.
constexpr auto valueFileStems =
    std::to_array<std::string_view>({"config", "generation_config", "adapter_config", "trainer_state", "params",
                                     "quantize_config", "quant_config", "hf_quant_config", "quanto_qmap"});

/// Lists what belongs beside a model's weights: its config, tokenizer, code and licence.
void readSideFiles(const Folder& folder, CheckpointBuilder& builder);
/// For a layout that is often one level below its config. The parent counts only if it has a model's config.
void readSideFilesNear(const Folder& folder, CheckpointBuilder& builder);

/// A JSON file's content as the values that it is listed as.
std::vector<PlainValue> sideValuesOf(std::string_view stem, const Value& content);

/// Copies of the side files, except that one whose values were edited is written anew.
std::vector<FileLayout> layOutSideFiles(const Checkpoint& checkpoint);
/// As Python's json.dump would write it, indented.
std::string jsonFileText(const Value& content);

} // namespace wscope
