#include "core/io/ssh/config.h"

#include "core/base/text.h"
#include "core/io/location.h"

#include <algorithm>
#include <fstream>
#include <glob.h>
#include <iomanip>
#include <sstream>

namespace wscope::ssh {
namespace {

std::vector<std::string> filesMatching(const std::string& pattern)
{
    glob_t found{};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return paths;
}

void addHosts(const std::string& path, const std::string& folder, std::vector<std::string>& read,
              std::vector<std::string>& hosts)
{
    constexpr std::size_t mostFiles = 256;
    if (read.size() == mostFiles || std::ranges::find(read, path) != read.end()) {
        return;
    }
    read.push_back(path);
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        std::ranges::replace(line, '=', ' ');
        std::istringstream words(line.substr(0, line.find('#')));
        std::string keyword;
        words >> keyword;
        for (std::string word; words >> std::quoted(word);) {
            if (toLower(keyword) == "host" && word.find_first_of("*?!") == std::string::npos) {
                hosts.push_back(word);
            } else if (toLower(keyword) == "include") {
                const std::string pattern = normaliseLocation(word);
                for (const std::string& other :
                     filesMatching(pattern.starts_with('/') ? pattern : joinLocation(folder, pattern))) {
                    addHosts(other, folder, read, hosts);
                }
            }
        }
    }
}

} // namespace

std::vector<std::string> configuredHosts(const std::string& path)
{
    std::vector<std::string> read;
    std::vector<std::string> hosts;
    addHosts(path, parentOf(path), read, hosts);
    return hosts;
}

} // namespace wscope::ssh
