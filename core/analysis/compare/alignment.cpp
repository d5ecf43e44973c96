#include "core/analysis/compare/alignment.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/gguf_names.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/wrappers.h"
#include "core/formats/side_files/training_files.h"
#include "core/layouts/model_names.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <utility>

namespace wscope {
namespace {

/// A tensor that has no partner yet, under the name by which it seeks one.
struct Candidate {
    std::uint32_t tensor;
    std::string name;
};
using Side = std::vector<Candidate>;

Side candidatesOf(const Checkpoint& checkpoint, const std::string& root)
{
    Side side;
    for (std::uint32_t i = 0; i < checkpoint.tensors.size(); ++i) {
        if (const std::string key = logicalKeyOf(checkpoint.tensors[i]); isUnder(key, root)) {
            side.push_back({i, root.empty() ? key : key.substr(std::min(key.size(), root.size() + 1))});
        }
    }
    if (side.empty() && !root.empty()) {
        throw Error(ErrorKind::Invalid, checkpoint.location, fmt::format("no tensor is under '{}'", root),
                    "list the keys to find the root");
    }
    return side;
}

/// The ways to cut a root of up to three parts, none a number, off a name; the first is to cut nothing.
std::vector<std::size_t> rootLengths(std::string_view name)
{
    std::vector<std::size_t> lengths{0};
    for (std::size_t dot = 0;
         lengths.size() <= 3 && (dot = name.find('.', lengths.back())) != std::string_view::npos;) {
        if (isDigits(name.substr(lengths.back(), dot - lengths.back()))) {
            break;
        }
        lengths.push_back(dot + 1);
    }
    return lengths;
}

bool isUsualRoot(std::string_view root)
{
    return std::ranges::all_of(split(root, '.'), [](std::string_view part) {
        return part.empty() || isWeightsRoot(part) || isOptimizerKey(part) || part == "base_model" ||
               part == "transformer";
    });
}

/// accelerate names a second model's file, and so its keys, after the format.
std::string asFurtherModel(const std::string& name)
{
    const std::string file = name.substr(0, name.find('.')) + ".bin";
    return name.starts_with("pytorch_") && isNumberedModelFile(file) ? name.substr(name.find('_') + 1) : name;
}

struct Roots {
    std::string left; // with its final dot
    std::string right;
};

class Aligner {
public:
    Aligner(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options)
        : m_leftCheckpoint(left), m_rightCheckpoint(right), m_left(candidatesOf(left, options.leftRoot)),
          m_right(candidatesOf(right, options.rightRoot))
    {
    }

    Alignment run(const AlignOptions& options)
    {
        if (const std::size_t renamed =
                rename(m_left, [&](const std::string& name) { return applyRules(options.renames, name); })) {
            m_result.notes.push_back(fmt::format("The rules renamed {}.", countOf(renamed, "left key")));
        }
        matchNames({});
        note(matchSources(), "that were renamed");
        if (rename(m_left, withoutWrappers) + rename(m_right, withoutWrappers) > 0) {
            note(matchNames({}), "without wrapper prefixes such as “module.”");
        }
        if (translateGguf(m_leftCheckpoint, m_left, m_rightCheckpoint) ||
            translateGguf(m_rightCheckpoint, m_right, m_leftCheckpoint)) {
            note(matchNames({}), "by translating GGUF names to Hugging Face names");
        }
        if (rename(m_left, asFurtherModel) + rename(m_right, asFurtherModel) > 0) {
            note(matchNames({}), "by the two names that accelerate has for a further model");
        }
        matchCommonNames();
        constexpr int mostRoots = 6;
        std::optional<Roots> roots;
        for (int round = 0; round < mostRoots && (roots = bestRoots()); ++round) {
            const auto describe = [](const std::string& root) {
                return root.empty() ? "the top level" : "“" + root + "”";
            };
            note(matchNames(*roots), fmt::format("under {} on the left and {} on the right", describe(roots->left),
                                                 describe(roots->right)));
        }
        return finish();
    }

private:
    template <typename Rename>
    static std::size_t rename(Side& side, const Rename& renamed)
    {
        std::size_t count = 0;
        for (Candidate& candidate : side) {
            std::string name = renamed(candidate.name);
            count += name != candidate.name ? 1 : 0;
            candidate.name = std::move(name);
        }
        return count;
    }

    static bool translateGguf(const Checkpoint& own, Side& side, const Checkpoint& other)
    {
        if (!own.abilities.usesGgmlNames || other.abilities.usesGgmlNames) {
            return false;
        }
        const bool sandwichNorms = own.findTensor("blk.0.post_ffw_norm.weight") != nullptr;
        const TensorIndex known(other);
        return rename(side, [&](const std::string& name) {
                   const std::string usual = huggingFaceNameOf(name, sandwichNorms).value_or(name);
                   const std::string rare = otherHuggingFaceNameOf(usual);
                   return known.find(rare) && !known.find(usual) ? rare : usual;
               }) > 0;
    }

    void note(std::size_t matched, const std::string& how)
    {
        if (matched > 0) {
            m_result.notes.push_back(fmt::format("Matched {} {}.", countOf(matched, "key"), how));
        }
    }

    /// Pairs candidates for which both functions give the same value. The first of a repeated value wins.
    template <typename Key, typename LeftKey, typename RightKey>
    std::size_t match(const LeftKey& leftKey, const RightKey& rightKey)
    {
        constexpr std::uint32_t taken = UINT32_MAX;
        std::unordered_map<Key, Candidate*> offers(m_right.size());
        for (Candidate& candidate : m_right) {
            if (const std::optional<Key> key = rightKey(candidate)) {
                offers.emplace(*key, &candidate);
            }
        }
        for (Candidate& candidate : m_left) {
            const std::optional<Key> key = leftKey(candidate);
            if (const auto offer = key ? offers.find(*key) : offers.end();
                offer != offers.end() && offer->second->tensor != taken) {
                m_result.pairs.push_back(
                    {std::exchange(candidate.tensor, taken), std::exchange(offer->second->tensor, taken)});
            }
        }
        const auto isTaken = [&](const Candidate& candidate) { return candidate.tensor == taken; };
        std::erase_if(m_left, isTaken);
        return std::erase_if(m_right, isTaken);
    }

    std::size_t matchNames(const Roots& roots)
    {
        const auto below = [](std::string_view root) {
            return [root](const Candidate& candidate) {
                const std::string_view name = candidate.name;
                return name.starts_with(root) ? std::optional(name.substr(root.size())) : std::nullopt;
            };
        };
        return match<std::string_view>(below(roots.left), below(roots.right));
    }

    /// The names stay as they are, since a common name has no root to vote for.
    void matchCommonNames()
    {
        const auto common = [](const Candidate& candidate) {
            return std::optional(layouts::commonNameOf(candidate.name));
        };
        if (!m_left.empty() && !m_right.empty()) {
            note(match<std::string>(common, common), "by the names that transformers gives them in memory");
        }
    }

    /// An edited checkpoint shares its sources with the original, whatever the keys have become.
    std::size_t matchSources()
    {
        const auto sourceIn = [](const Checkpoint& checkpoint) {
            return [&checkpoint](const Candidate& candidate) {
                return std::optional(checkpoint.tensors[candidate.tensor].stored.get());
            };
        };
        return match<const TensorSource*>(sourceIn(m_leftCheckpoint), sourceIn(m_rightCheckpoint));
    }

    /// How many names each pair of roots would match.
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> votesForRoots() const
    {
        // A tail that very many roots share, such as "weight", says nothing and would take quadratic time.
        constexpr std::size_t mostRootsForATail = 16;
        std::unordered_map<std::string_view, std::vector<std::string_view>> rootsOfTail;
        for (const Candidate& candidate : m_right) {
            const std::string_view name = candidate.name;
            for (const std::size_t length : rootLengths(name)) {
                if (auto& roots = rootsOfTail[name.substr(length)]; roots.size() < mostRootsForATail || length == 0) {
                    roots.push_back(name.substr(0, length));
                }
            }
        }
        std::map<std::pair<std::string_view, std::string_view>, std::size_t> votes;
        for (const Candidate& candidate : m_left) {
            const std::string_view name = candidate.name;
            for (const std::size_t length : rootLengths(name)) {
                if (const auto found = rootsOfTail.find(name.substr(length)); found != rootsOfTail.end()) {
                    std::ranges::for_each(found->second,
                                          [&](std::string_view root) { ++votes[{name.substr(0, length), root}]; });
                }
            }
        }
        return votes;
    }

    std::optional<Roots> bestRoots() const
    {
        if (m_left.empty() || m_right.empty()) {
            return std::nullopt;
        }
        std::optional<Roots> best;
        std::tuple<bool, bool, std::size_t, std::ptrdiff_t> bestScore{};
        for (const auto& [roots, votes] : votesForRoots()) {
            const auto [left, right] = roots;
            const bool usual = isUsualRoot(left) && isUsualRoot(right);
            // An unknown root, such as "bert.", must explain most of one side, and more than all else has.
            const bool convincing = (isUsualRoot(left) || isUsualRoot(right)) && votes >= 2 &&
                                    2 * votes > std::min(m_left.size(), m_right.size()) &&
                                    votes > m_result.pairs.size();
            // Master weights are what an export is made from, so they go before the module's rounded copy.
            const bool master = left.starts_with("master.") || right.starts_with("master.");
            const std::tuple score(usual, master, votes, -std::ssize(left) - std::ssize(right));
            if ((usual || convincing) && (!best || score > bestScore)) {
                best = {std::string(left), std::string(right)};
                bestScore = score;
            }
        }
        return best;
    }

    Alignment finish()
    {
        for (const Candidate& candidate : m_left) {
            m_result.pairs.push_back({candidate.tensor, std::nullopt});
        }
        for (const Candidate& candidate : m_right) {
            m_result.pairs.push_back({std::nullopt, candidate.tensor});
        }
        sortPairs(m_result, m_leftCheckpoint, m_rightCheckpoint);
        return std::move(m_result);
    }

    const Checkpoint& m_leftCheckpoint;
    const Checkpoint& m_rightCheckpoint;
    Side m_left;
    Side m_right;
    Alignment m_result;
};

} // namespace

Alignment align(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options)
{
    return Aligner(left, right, options).run(options);
}

bool hasUnmatchedOnBothSides(const Alignment& alignment)
{
    return std::ranges::any_of(alignment.pairs, [](const Pair& pair) { return !pair.left; }) &&
           std::ranges::any_of(alignment.pairs, [](const Pair& pair) { return !pair.right; });
}

void sortPairs(Alignment& alignment, const Checkpoint& left, const Checkpoint& right)
{
    std::ranges::stable_sort(alignment.pairs, [&](const Pair& a, const Pair& b) {
        const bool aMatched = a.left && a.right;
        const bool bMatched = b.left && b.right;
        return aMatched != bMatched ? bMatched : naturalLess(keyOf(a, left, right), keyOf(b, left, right));
    });
}

const std::string& keyOf(const Pair& pair, const Checkpoint& left, const Checkpoint& right)
{
    return pair.right && !pair.isNamedByLeft ? right.tensors[*pair.right].key : left.tensors[*pair.left].key;
}

} // namespace wscope
