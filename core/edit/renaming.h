#pragma once

#include "core/edit/edit.h"
#include "core/edit/operations.h"

#include <functional>

namespace wscope {

using Renamer = std::function<std::string(const std::string& key, const Nesting& nesting)>;

/// What each of the edits that only rename does to a key.
namespace renamers {
Renamer moving(const operations::Arguments& arguments);
Renamer byRule(const operations::Arguments& arguments);
Renamer strippingPrefix(const operations::Arguments& arguments);
Renamer addingPrefix(const operations::Arguments& arguments);
Renamer strippingWrappers(const operations::Arguments& arguments);
} // namespace renamers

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
