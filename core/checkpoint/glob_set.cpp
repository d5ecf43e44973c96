#include "core/checkpoint/glob_set.h"

#include "core/checkpoint/key.h"

#include <algorithm>

namespace wscope {
namespace {

/// Below this many, trying each is quicker than looking up every part of a key.
constexpr std::size_t fewGlobs = 16;

std::string_view longestPlainRun(std::string_view glob)
{
    std::string_view longest;
    for (std::size_t start = 0; start < glob.size();) {
        const std::string_view run = glob.substr(start, glob.find_first_of("*?", start) - start);
        longest = run.size() > longest.size() ? run : longest;
        start += run.size() + 1;
    }
    return longest;
}

} // namespace

GlobSet::GlobSet(std::span<const std::string> globs) : m_globs(globs)
{
    for (const std::string& glob : globs) {
        m_runLengths.insert(m_byRun.emplace(longestPlainRun(glob), glob)->first.size());
    }
}

bool GlobSet::selects(std::string_view key) const
{
    if (m_globs.size() < fewGlobs) {
        return std::ranges::any_of(m_globs, [&](const std::string& glob) { return globSelects(glob, key); });
    }
    for (const std::size_t length : m_runLengths) {
        for (std::size_t start = 0; start + length <= key.size() && (start == 0 || length > 0); ++start) {
            const auto [first, last] = m_byRun.equal_range(key.substr(start, length));
            if (std::any_of(first, last, [&](const auto& entry) { return globSelects(entry.second, key); })) {
                return true;
            }
        }
    }
    return false;
}

} // namespace wscope
