#pragma once

#include "core/checkpoint/selection.h"
#include "core/formats/writing/layout.h"

namespace wscope {

enum class OverflowPolicy { Error, Clamp, KeepDType, Allow };

struct CastRule {
    std::string glob;
    std::optional<DType> dtype; // none means keep
};

/// Everything that `wscope convert` and the export dialog can ask for. It is applied in the order of the fields.
struct ExportOptions {
    std::string recipe; // the path of a file of edits

    std::vector<std::string> set; // "KEY=VALUE"
    std::vector<std::string> unset;
    Selection selection;
    bool inference = false; // the preset "Model for inference"
    std::string root;
    bool transformersLayout = false;
    std::string like;                 // the location of a model whose keys, dtypes and side files the export takes
    bool fillMissing = false;         // and the tensors that only it has
    std::vector<std::string> renames; // "REGEX=>REPLACEMENT"

    std::optional<DType> dtype; // none means keep
    bool dtypeFromConfig = false;
    std::string dtypeLike;       // the location of a reference checkpoint
    std::vector<CastRule> casts; // the last match wins, by the key before or after renaming
    OverflowPolicy onOverflow = OverflowPolicy::Error;
    std::string quantize; // the name of a quantization::Rounding; a cast rule spares a tensor from it

    std::string output;
    Target target = Target::SafetensorsFile;
    LayoutOptions layout;
    std::string sideFilesFrom; // a folder with the config and tokenizer that a training checkpoint lacks
    bool partial = false;      // tensors of a kind that we cannot read may be left out
    bool overwrite = false;
    bool verify = false;
    bool resume = false;
    std::uint64_t memoryBytes = 0; // for buffers; 0 means the default
};

/// By the extension of `output`, or else the folder that `format` names ("safetensors" if it is empty).
Target targetFor(std::string_view output, std::string_view format = {});
std::string_view nameOf(OverflowPolicy policy);

/// The words of the `wscope convert` command that does the same, starting with "convert". Join them with shellWord.
std::vector<std::string> convertArguments(const std::string& source, const ExportOptions& options);

/// How "Save As" writes a checkpoint: in its own format where we can write that.
struct SaveFormat {
    ExportOptions options; // with no output yet; to save over the source, set it to the location, and `overwrite`
    bool isSourceFormat = false;
    std::string explanation; // a sentence, if it is not
};

SaveFormat saveFormatOf(const Checkpoint& checkpoint);

} // namespace wscope
