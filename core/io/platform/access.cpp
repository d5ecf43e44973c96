#include "core/io/platform/access.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace wscope {
namespace {

namespace fs = std::filesystem;

constexpr mode_t permissionBits = 07777;

bool copyAccessLists([[maybe_unused]] const fs::path& from, [[maybe_unused]] const fs::path& to)
{
    bool copied = true;
#ifdef __linux__
    constexpr std::size_t largestAttribute = 64 << 10;
    std::string value(largestAttribute, '\0');
    for (const char* name : {"system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl"}) {
        if (const ssize_t size = ::lgetxattr(from.c_str(), name, value.data(), value.size()); size >= 0) {
            copied = ::lsetxattr(to.c_str(), name, value.data(), static_cast<std::size_t>(size), 0) == 0 && copied;
        } else if (errno == ENODATA) {
            ::lremovexattr(to.c_str(), name); // It may have inherited one from its folder.
        }
    }
#endif
    return copied;
}

} // namespace

bool copyAccess(const fs::path& from, const fs::path& to)
{
    struct stat wanted{};
    struct stat now{};
    if (::lstat(from.c_str(), &wanted) != 0 || ::lstat(to.c_str(), &now) != 0 || S_ISLNK(wanted.st_mode) ||
        S_ISLNK(now.st_mode)) {
        return false;
    }
    // Only root may give a file away, but any member of a group may choose that group.
    const bool hasOwner = ::lchown(to.c_str(), wanted.st_uid, wanted.st_gid) == 0;
    const bool hasGroup = hasOwner || ::lchown(to.c_str(), static_cast<uid_t>(-1), wanted.st_gid) == 0;
    const bool hasLists = copyAccessLists(from, to);
    // The system drops a setgid bit silently for a user outside the group, so the mode is read back.
    const bool hasMode = ::chmod(to.c_str(), wanted.st_mode & permissionBits) == 0 && ::lstat(to.c_str(), &now) == 0 &&
                         now.st_mode == wanted.st_mode;
    return hasOwner && hasGroup && hasLists && hasMode;
}

} // namespace wscope
