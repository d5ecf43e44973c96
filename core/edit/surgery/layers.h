#pragma once

#include "core/edit/recipe.h"

namespace wscope {

/// A model's list of layers.
struct LayerList {
    std::string stack;                 // "model.layers"
    std::vector<std::uint64_t> layers; // ascending, without those that predict further tokens
    bool isMain = false;               // it is no vision tower or the like, unless the model is nothing else
};

/// The main ones first. A master copy, an average or an optimizer's state is part of the list that it follows.
std::vector<LayerList> layerListsOf(const Checkpoint& checkpoint);

/// For each main layer after these edits, the number that it had before them. Empty if none was renumbered.
std::vector<std::uint64_t> formerLayersOf(const Recipe& recipe);

} // namespace wscope
