#include "core/export/plan/patterns.h"

#include "core/analysis/statistics/filter.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

struct Candidate {
    std::string key;
    bool matches = false;
};

std::vector<Candidate> candidatesFor(const Checkpoint& checkpoint, const std::string& pattern)
{
    std::vector<Candidate> candidates;
    for (const Tensor& tensor : checkpoint.tensors) {
        const std::string key = logicalKeyOf(tensor);
        candidates.push_back({key, key == pattern});
    }
    const bool isWholeKey = std::ranges::any_of(candidates, &Candidate::matches);
    const TensorFilter filter(isWholeKey ? "" : pattern);
    if (filter.needsStats()) {
        throw Error(ErrorKind::Invalid, "", fmt::format("'{}' goes by values, and an export by keys", pattern),
                    "filter the tree by it, and export that selection");
    }
    for (std::size_t i = 0; i < candidates.size() && !isWholeKey; ++i) {
        candidates[i].matches = filter.matches(checkpoint.tensors[i], nullptr);
    }
    for (const PlainValue& value : checkpoint.values) {
        if (value.origin == ValueOrigin::State) {
            candidates.push_back({value.key, !isWholeKey && filter.matchesKey(value.key)});
        }
    }
    return candidates;
}

/// The shortest of a few ways to say the same in globs.
std::vector<std::string> globsFor(const PatternMatch& match, const std::vector<Candidate>& candidates)
{
    std::set<std::string> roles;
    std::ranges::transform(match.keys, std::inserter(roles, roles.end()), roleOf);
    const std::vector<std::vector<std::string>> ways{
        {match.pattern}, {"*" + match.pattern + "*"}, {"*." + match.pattern}, {roles.begin(), roles.end()}};
    for (const std::vector<std::string>& globs : ways) {
        const auto agrees = [&](const Candidate& candidate) {
            return candidate.matches == std::ranges::any_of(globs, [&](const std::string& glob) {
                       return globSelects(glob, candidate.key);
                   });
        };
        if (std::ranges::all_of(candidates, agrees)) {
            return globs;
        }
    }
    return match.keys;
}

PatternMatch matchPattern(const Checkpoint& checkpoint, const std::string& pattern)
{
    PatternMatch match{.pattern = pattern};
    const std::vector<Candidate> candidates = candidatesFor(checkpoint, pattern);
    for (const Candidate& candidate : candidates) {
        if (candidate.matches) {
            match.keys.push_back(candidate.key);
        }
    }
    // A header's or a side file's values count only where a pattern spells out the start of their key.
    for (const PlainValue& value : checkpoint.values) {
        if (value.origin != ValueOrigin::State && !pattern.starts_with('*') && globSelects(pattern, value.key)) {
            match.keys.push_back(value.key);
        }
    }
    std::ranges::sort(match.keys, naturalLess);
    match.globs = globsFor(match, candidates);
    return match;
}

} // namespace

std::vector<PatternMatch> matchPatterns(const Checkpoint& checkpoint, std::string_view patterns)
{
    std::vector<std::string> parts;
    for (const std::string_view part : split(patterns, ',')) {
        if (!parts.empty() && contains(parts.back(), "shape:") && isDigits(trim(part).substr(0, 1))) {
            parts.back().append(",").append(trim(part));
        } else if (!trim(part).empty()) {
            parts.emplace_back(trim(part));
        }
    }
    std::vector<PatternMatch> matches;
    std::ranges::transform(parts, std::back_inserter(matches),
                           [&](const std::string& pattern) { return matchPattern(checkpoint, pattern); });
    return matches;
}

std::vector<std::string> normGlobsOf(const Checkpoint& checkpoint)
{
    std::set<std::string> globs;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (tensor.shape().size() == 1 && !isOptimizerKey(tensor.key) &&
            meaningOf(tensor.key).module == ModuleKind::Norm) {
            const std::string_view module = moduleOf(tensor.key);
            const std::string_view name = lastPart(isDigits(lastPart(module)) ? moduleOf(module) : module);
            globs.insert(isUnder(tensor.key, name) ? std::string(name) : fmt::format("*.{}", name));
        }
    }
    return {globs.begin(), globs.end()};
}

} // namespace wscope
