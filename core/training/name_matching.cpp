#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/wrappers.h"
#include "core/training/owner_matching.h"

#include <algorithm>

namespace wscope {

std::vector<OwnerMatch> matchNames(const Checkpoint& checkpoint, std::span<const std::size_t> weights,
                                   std::span<const std::string_view> names)
{
    struct Candidate {
        std::string prefix;
        std::size_t weight;
    };
    std::unordered_map<std::string, std::vector<Candidate>> candidates;
    for (const std::string_view name : names) {
        candidates.try_emplace(withoutWrappers(name));
    }
    // A short name such as "weight" ends many keys. The prefix under which most names are found is the model's.
    std::unordered_map<std::string, std::size_t> votes;
    for (const std::size_t weight : weights) {
        const std::string key = withoutWrappers(checkpoint.tensors[weight].key);
        for (std::size_t start = 0; start != std::string::npos;) {
            if (const auto found = candidates.find(key.substr(start)); found != candidates.end()) {
                found->second.push_back({key.substr(0, start), weight});
                ++votes[key.substr(0, start)];
            }
            const std::size_t dot = key.find('.', start);
            start = dot == std::string::npos ? dot : dot + 1;
        }
    }
    const auto merit = [&](const Candidate& one) {
        return std::tuple(votes[one.prefix], !namesCopyOfModel(one.prefix),
                          one.prefix.empty() || one.prefix == "model.");
    };
    std::size_t mostVotes = 0;
    for (const auto& entry : votes) {
        mostVotes = std::max(mostVotes, entry.second);
    }
    std::vector<OwnerMatch> matches;
    for (const std::string_view name : names) {
        const std::vector<Candidate>& found = candidates[withoutWrappers(name)];
        const auto best = std::ranges::max_element(found, {}, merit);
        const bool isClear = best != found.end() && votes[best->prefix] == mostVotes &&
                             std::ranges::count(found, merit(*best), merit) == 1;
        matches.push_back({isClear ? std::optional(best->weight) : std::nullopt, std::string(name)});
    }
    return matches;
}

} // namespace wscope
