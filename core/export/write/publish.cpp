#include "core/export/write/publish.h"

#include "core/base/error.h"
#include "core/io/platform/output.h"

#include "core/io/platform/access.h"
#include <algorithm>
#include <set>

namespace wscope {
namespace {

namespace fs = std::filesystem;

/// Links into `mirror` all of the older output that is to stay. Returns false if there are too many files, or if a
/// folder's owner or permissions cannot be reproduced.
bool linkWhatStays(const FolderPublication& publication, const fs::path& mirror)
{
    constexpr std::size_t mostEntries = 10'000;
    std::set<fs::path> replaced(publication.retired.begin(), publication.retired.end());
    replaced.insert(publication.names.begin(), publication.names.end());
    std::size_t entries = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(publication.output)) {
        const fs::path name = entry.path().lexically_relative(publication.output);
        if (isRealFolder(entry.path())) {
            fs::create_directory(mirror / name);
            if (!copyAccess(entry.path(), mirror / name)) {
                return false;
            }
        } else if (replaced.contains(name)) {
            continue;
        } else if (entry.is_symlink()) {
            fs::copy_symlink(entry.path(), mirror / name);
        } else {
            fs::create_hard_link(entry.path(), mirror / name);
        }
        if (++entries > mostEntries) {
            return false;
        }
    }
    return true;
}

/// Builds the whole new folder from links, which leaves the staged files as they are if it has to give up.
bool swapFolders(const FolderPublication& publication)
{
    const fs::path mirror = publication.staged.parent_path() / "mirror";
    bool swapped = false;
    try {
        fs::remove_all(mirror);
        fs::create_directory(mirror);
        if (copyAccess(publication.output, mirror) && linkWhatStays(publication, mirror)) {
            for (const std::string& name : publication.names) {
                fs::create_directories((mirror / name).parent_path());
                fs::create_hard_link(publication.staged / name, mirror / name);
            }
            flushFolder(mirror);
            swapped = exchangePaths(mirror, publication.output);
        }
    } catch (const fs::filesystem_error&) {
        swapped = false; // This file system has no hard links, or something here may not be linked.
    }
    return swapped;
}

void moveFile(const fs::path& from, const fs::path& to)
{
    fs::create_directories(to.parent_path());
    fs::rename(from, to);
}

/// Older files go first and the new index last, so a loader never sees old and new shards as one model.
void moveFileByFile(const FolderPublication& publication)
{
    const auto& [staged, output, spare, names, retired] = publication;
    if (names.size() == 1 &&
        std::ranges::all_of(retired, [&](const std::string& name) { return name == publication.names[0]; })) {
        moveFile(staged / names[0], output / names[0]);
        return;
    }
    std::size_t placed = 0;
    try {
        for (const auto* older : {&retired, &names}) {
            for (const std::string& name : *older) {
                if (isThere(output / name) && !isRealFolder(output / name)) {
                    moveFile(output / name, spare / name);
                }
            }
        }
        for (; placed < names.size(); ++placed) {
            moveFile(staged / names[placed], output / names[placed]);
        }
    } catch (const fs::filesystem_error&) {
        std::error_code ignored;
        for (const std::string& name : std::span(names).first(placed)) {
            fs::rename(output / name, staged / name, ignored);
        }
        restoreInterruptedPublishing(spare, output);
        throw;
    }
    flushFolder(output);
    if (isThere(spare)) {
        fs::rename(spare, spare.string() + "-for-good");
    }
}

/// A link to a folder inside the output would carry a new file, or a removal, somewhere else.
void refuseLinkedFolders(const FolderPublication& publication)
{
    for (const auto* names : {&publication.names, &publication.retired}) {
        for (const std::string& name : *names) {
            for (fs::path folder = fs::path(name).parent_path(); !folder.empty(); folder = folder.parent_path()) {
                if (fs::is_symlink(publication.output / folder)) {
                    throw Error(ErrorKind::Io, (publication.output / folder).string(),
                                "it is a link, and nothing is written through links",
                                "remove it, or choose another output");
                }
            }
        }
    }
}

} // namespace

bool mustStageInside(const fs::path& output)
{
    if (!isRealFolder(output)) {
        return false;
    }
    std::error_code error;
    const fs::path real = fs::canonical(output, error);
    const fs::path working = fs::current_path(error);
    return std::mismatch(real.begin(), real.end(), working.begin(), working.end()).first == real.end() ||
           !canBeReplaced(real);
}

void publishFile(const fs::path& staged, const fs::path& output)
{
    copyAccess(output, staged);
    fs::rename(staged, output);
    flushFolder(output.parent_path());
}

void publishFolder(const FolderPublication& publication)
{
    const fs::path& output = publication.output;
    flushFolder(publication.staged);
    if (isRealFolder(output)) {
        refuseLinkedFolders(publication);
        for (const std::string& name : publication.names) {
            if (!isRealFolder(output / name)) {
                copyAccess(output / name, publication.staged / name);
            }
        }
        if (mustStageInside(output) || !swapFolders(publication)) {
            moveFileByFile(publication);
        }
    } else if (!isThere(output) || !exchangePaths(publication.staged, output)) {
        fs::remove(output); // Nothing but a link can be there.
        fs::rename(publication.staged, output);
    }
    flushFolder(output.parent_path());
}

void restoreInterruptedPublishing(const fs::path& spare, const fs::path& output)
{
    if (!isRealFolder(spare)) {
        return;
    }
    for (const fs::path& path : std::vector<fs::path>(fs::recursive_directory_iterator(spare), {})) {
        if (!isRealFolder(path)) {
            moveFile(path, output / path.lexically_relative(spare));
        }
    }
    fs::remove_all(spare);
}

} // namespace wscope
