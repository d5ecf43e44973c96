#pragma once

#include "core/checkpoint/rename_rule.h"
#include "core/edit/edit.h"

namespace wscope {

using Recipe = std::vector<Edit>;

std::string recipeToJson(const Recipe& recipe);
Recipe parseRecipe(std::string_view json, const std::string& where);
Recipe loadRecipe(const std::string& location);
Recipe recipeOf(std::span<const RenameRule> rules);

/// A step that does not apply throws an error that gives its number and description.
Checkpoint applyRecipe(Checkpoint checkpoint, const Recipe& recipe, const Job& job = {});

} // namespace wscope
