#pragma once

#include "core/edit/edit.h"

#include <functional>

namespace wscope {

using Renamer = std::function<std::string(const std::string& key, const Nesting& nesting)>;

/// What an edit does to a key, if it is one that only renames.
std::optional<Renamer> renamerOf(const Edit& edit);

enum class StateFollows { No, Yes };

/// Renames tensors and saved values, and returns how many. Refuses two keys that would get one name.
std::size_t renameKeys(Checkpoint& checkpoint, const Renamer& renamer, StateFollows follows);

/// The parameter that a key such as "optim.param_groups.fc.weight.lr" or "optimizer.state.3.step" belongs to.
struct SettingKey {
    std::size_t start;
    std::string_view parameter;
};

std::optional<SettingKey> settingKeyOf(std::string_view key);
/// True for an optimizer group's list of its parameters, by name or by number.
bool listsParameters(const PlainValue& value);

} // namespace wscope
