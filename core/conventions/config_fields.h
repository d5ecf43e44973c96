#pragma once

#include "core/checkpoint/checkpoint.h"

/// What a config.json or a GGUF header declares about its model, under the names that its writers use.
namespace wscope {

struct DeclaredSize {
    std::string key; // "config.text_config.hidden_size"
    std::uint64_t size = 0;
};

enum class SizeField : std::uint8_t { Vocabulary, Hidden, Intermediate, Heads, KeyValueHeads, HeadSize, Experts };

/// Of the model or, in a multimodal one, of its language model. Nothing unless it is a whole number above zero.
std::optional<DeclaredSize> declaredSizeOf(const Checkpoint& checkpoint, SizeField field);

struct DeclaredLayers : DeclaredSize {
    std::string_view side; // a part of the name of the stack that it counts; empty for the main one
};

/// Empty for a model whose config counts something other than stored layers.
std::vector<DeclaredLayers> declaredLayersOf(const Checkpoint& checkpoint);

/// For each of `count` layers, all that the config says of that layer in particular, as a text to compare.
std::vector<std::string> declaredLayerKindsOf(const Checkpoint& checkpoint, std::uint64_t count);

/// True if the config accounts for a token table of this many rows: by any of its vocabularies, or by padding.
bool declaresTokenRows(const Checkpoint& checkpoint, std::uint64_t rows);

/// True if the model derives the width of its MLP from `intermediate_size`, and does not take it as it is.
bool derivesIntermediateSize(const Checkpoint& checkpoint);

/// True unless transformers 5 or later wrote the config. Before that, a field with its default value was left out.
bool omitsDefaults(const Checkpoint& checkpoint);

/// True if a config of transformers or a GGUF header says which model this is.
bool declaresModel(const Checkpoint& checkpoint);
bool declaresAdapter(const Checkpoint& checkpoint);

} // namespace wscope
