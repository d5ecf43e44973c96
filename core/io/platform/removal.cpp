#include "core/io/platform/removal.h"

#include <fstream>
#include <thread>
#include <vector>

namespace wscope {
namespace {

namespace fs = std::filesystem;

/// The system frees a file's blocks when the last name and the last descriptor are both gone.
std::vector<std::ifstream> holdLargeFiles(const fs::path& folder)
{
    constexpr std::uintmax_t largeBytes = 16 << 20;
    constexpr std::size_t mostHeld = 32;
    std::vector<std::ifstream> held;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry) && held.size() < mostHeld;
         entry.increment(error)) {
        if (fs::is_regular_file(entry->symlink_status(error)) && entry->file_size(error) >= largeBytes) {
            held.emplace_back(entry->path());
        }
    }
    return held;
}

} // namespace

void removeFolder(const fs::path& folder)
{
    std::vector<std::ifstream> held = holdLargeFiles(folder);
    std::error_code error;
    fs::remove_all(folder, error);
    if (error) {
        held.clear(); // NFS cannot remove a folder that holds an open file.
        fs::remove_all(folder, error);
    } else if (!held.empty()) {
        try {
            std::thread([files = std::move(held)]() mutable { files.clear(); }).detach();
        } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the files were closed here instead.
        }
    }
}

} // namespace wscope
