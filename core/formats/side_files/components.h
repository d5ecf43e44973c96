#pragma once

#include "core/checkpoint/checkpoint.h"

#include <algorithm>

/// A pipeline holds several models, each with its files in a folder and its keys under that folder's name.
namespace wscope {

/// Removes the tensors or values under the component, and returns them without its name.
template <typename Entry>
std::vector<Entry> takeEntries(std::vector<Entry>& entries, const std::string& component)
{
    const auto inside = std::ranges::stable_partition(
        entries, [&](const Entry& entry) { return !entry.key.starts_with(component + "."); });
    std::vector<Entry> taken(inside.begin(), inside.end());
    entries.erase(inside.begin(), inside.end());
    for (Entry& entry : taken) {
        entry.key.erase(0, component.size() + 1);
        const bool isOwnStep = entry.nesting.size() > 2 && entry.nesting.front().length == component.size();
        entry.nesting = isOwnStep ? Nesting(entry.nesting.begin() + 1, entry.nesting.end()) : Nesting();
    }
    return taken;
}

/// If `name` is a component, leaves only its side files and values, as if its folder had been opened.
void takeComponentAsWhole(Checkpoint& pipeline, const std::string& name);

} // namespace wscope
