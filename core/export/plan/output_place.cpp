#include "core/export/plan/output_place.h"
#include <algorithm>

namespace wscope {

namespace fs = std::filesystem;

bool isRealFolder(const fs::path& path)
{
    std::error_code error;
    return fs::is_directory(fs::symlink_status(path, error));
}

bool isThere(const fs::path& path)
{
    std::error_code error;
    return fs::exists(fs::symlink_status(path, error));
}

fs::path absoluteOutput(const std::string& output)
{
    const fs::path path = fs::absolute(output);
    const bool namesItself = path.has_filename() && path.filename() != "." && path.filename() != "..";
    return namesItself || !fs::exists(path) ? path : fs::canonical(path);
}

bool isOccupied(const std::string& output, bool wantsFolder)
{
    if (!wantsFolder || !isRealFolder(output)) {
        return isThere(output);
    }
    std::error_code error;
    return std::ranges::any_of(fs::directory_iterator(output, error), [](const fs::directory_entry& entry) {
        return entry.path().filename() != insideStagingName;
    });
}

} // namespace wscope
