#include "core/base/text.h"
#include "core/containers/ocdbt.h"
#include "core/formats/flax/flax.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/opening/steps.h"
#include "core/formats/orbax/orbax.h"

#include <algorithm>

namespace wscope::orbax {
namespace {

constexpr std::string_view stepMetadataName = "_CHECKPOINT_METADATA";
constexpr std::string_view defaultItem = "default";
/// Items may hold items. The bound ends a cycle of links.
constexpr int deepestItem = 4;

bool isTree(const Folder& folder)
{
    return folder.hasFile(treeMetadataName) || hasAggregate(folder) ||
           (folder.hasFile(ocdbt::manifestName) && !folder.name().starts_with("ocdbt.process_"));
}

/// Older releases do not mark a step, so it is known by its name and by holding trees that are not steps themselves.
bool isUnmarkedStep(const Folder& folder)
{
    if (!stepIn(folder.name()) && !folder.hasFolder(defaultItem)) {
        return false;
    }
    bool hasTree = false;
    for (const Entry& entry : folder.entries()) {
        if (entry.isFolder && isTree(folder.child(entry.name))) {
            if (stepIn(entry.name) || folder.child(entry.name).hasFile(stepMetadataName)) {
                return false;
            }
            hasTree = true;
        }
    }
    return hasTree;
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    if (chosen == aggregateName) {
        return hasAggregate(folder);
    }
    if (!chosen.empty()) {
        return chosen == treeMetadataName || chosen == stepMetadataName || chosen == ocdbt::manifestName;
    }
    return folder.hasFile(stepMetadataName) || isTree(folder) || isUnmarkedStep(folder);
}

/// The subfolders, or on a server that lists nothing, the items that the step names.
std::vector<std::string> itemsOf(const Folder& folder)
{
    std::vector<std::string> names;
    for (const Entry& entry : folder.entries()) {
        if (entry.isFolder && !entry.name.starts_with('.')) {
            names.push_back(entry.name);
        }
    }
    if (names.empty() && folder.hasFile(stepMetadataName)) {
        const Value metadata = readJson(*openBytes(folder.path(stepMetadataName)));
        for (const auto& [name, handler] : metadata["item_handlers"].fields()) {
            folder.pathOfUntrusted(name, folder.path(stepMetadataName));
            names.push_back(name);
        }
    }
    return names;
}

void readItem(const Folder& folder, const TreePath& path, int depth, CheckpointBuilder& builder)
{
    if (isUnfinished(folder.name())) {
        builder.addDamage({ErrorKind::Truncated, folder.location(), "Orbax did not finish saving it",
                           "wait for the save to end, or open an earlier step"});
    }
    if (isTree(folder)) {
        readTree(folder, path, builder);
        return;
    }
    for (const char* name : {"metadata", "metrics"}) {
        if (depth > 0 && folder.hasFile(name)) {
            addJsonAt(path, readJson(*builder.openFile(folder.path(name))), builder);
            return;
        }
    }
    const std::vector<std::string> items = depth < deepestItem ? itemsOf(folder) : std::vector<std::string>();
    const auto isLost = [&](const std::string& name) {
        return name.starts_with("ocdbt.process_") || folder.child(name).hasFile(".zarray") ||
               folder.child(name).hasFile("zarr.json");
    };
    if (std::ranges::any_of(items, isLost)) {
        throw Error(ErrorKind::Missing, folder.path(treeMetadataName), "the file that lists the arrays is missing",
                    "copy the whole checkpoint again");
    }
    for (const std::string& name : items) {
        const bool addsNothing = depth == 0 && items.size() == 1 && name == defaultItem;
        builder.attempt(
            [&] { readItem(folder.child(name), addsNothing ? path : path.child(name), depth + 1, builder); });
    }
}

void read(const Folder& folder, const std::string& /*chosen*/, CheckpointBuilder& builder)
{
    builder.describe("Orbax checkpoint");
    readItem(folder, {}, 0, builder);
    if (builder.checkpoint.files.empty()) {
        throw Error(ErrorKind::Missing, folder.location(), "the Orbax step holds no tree", "copy the whole step again");
    }
}

} // namespace

bool isUnfinished(std::string_view folderName)
{
    return contains(folderName, ".orbax-checkpoint-tmp");
}

bool hasAggregate(const Folder& folder)
{
    if (!folder.hasFile(aggregateName)) {
        return false;
    }
    const std::string head = headOf(*openBytes(folder.path(aggregateName)));
    return flax::startsWithMap(head) || flax::startsWithSequence(head);
}

Format descriptor()
{
    return {
        .name = "orbax",
        .abilities = {.sortsKeys = true},
        .folderReader = readerOfFolders<recognises, read>(),
    };
}

} // namespace wscope::orbax
