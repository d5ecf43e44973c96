#include "core/analysis/compare/value_matching.h"

#include "core/analysis/compare/comparison.h"
#include "core/analysis/compare/rule_inference.h"
#include "core/analysis/statistics/stats_cache.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/encoding.h"
#include "core/kernels/cast.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace wscope {
namespace {

/// A tensor with no partner. Its sizes, mean, extremes and norm survive a transposition, and nearly survive a cast.
struct Lone {
    const Tensor* tensor;
    std::string name; // as the rules will meet it
    Stats stats;
};

using Lones = std::vector<const Lone*>;

Shape sizesOf(const Tensor& tensor)
{
    Shape sizes = tensor.values->shape();
    std::erase(sizes, 1);
    std::ranges::sort(sizes);
    return sizes;
}

std::vector<Lone> lonesOf(const Checkpoint& checkpoint, std::span<const std::uint32_t> positions,
                          const std::string& root, std::span<const RenameRule> renames, const Job& job)
{
    Checkpoint subset;
    for (const std::uint32_t position : positions) {
        subset.tensors.push_back(checkpoint.tensors[position]);
    }
    StatsCache cache;
    scanStats(subset, cache, job);
    std::vector<Lone> lones;
    for (const std::uint32_t position : positions) {
        const Tensor& tensor = checkpoint.tensors[position];
        const std::string key = logicalKeyOf(tensor);
        if (const std::optional<Stats> stats = cache.find(tensor.values);
            stats && stats->finite() > 0 && !tensor.isCompanion) {
            lones.push_back({&tensor,
                             applyRules(renames, key.substr(root.empty() ? 0 : std::min(key.size(), root.size() + 1))),
                             *stats});
        }
    }
    return lones;
}

double roundingOf(const Lone& lone)
{
    const DType dtype = lone.tensor->values->dtype();
    return isFloat(dtype) ? rangeOf(dtype).epsilon : 0;
}

/// Rounding errors mostly cancel in a mean, so this is several times what a cast moves it by.
double meanSlack(const Stats& stats, double rounding)
{
    return rounding * (2 * stats.rms() / std::sqrt(static_cast<double>(stats.count)) + std::abs(stats.mean)) +
           1e-12 * stats.rms();
}

bool mayBeTheSame(const Lone& a, const Lone& b)
{
    const double rounding = std::max(roundingOf(a), roundingOf(b));
    const double slack = rounding * a.stats.largestMagnitude();
    return std::abs(a.stats.min - b.stats.min) <= slack && std::abs(a.stats.max - b.stats.max) <= slack &&
           std::abs(a.stats.mean - b.stats.mean) <= meanSlack(a.stats, rounding);
}

bool isTheSame(const Lone& a, const Lone& b, const Job& job)
{
    const PairResult result = measurePair(*a.tensor, *b.tensor, {}, job.silent());
    const Difference* figures = result.figures();
    return figures != nullptr && figures->relativeL2() <= std::max(roundingOf(a), roundingOf(b));
}

/// `offers` have the sizes of `lone`, in order of their means. Null unless exactly one holds its values.
const Lone* partnerOf(const Lone& lone, const Lones& offers, double rounding, const Job& job)
{
    // Only tensors that are alike in all their figures come to this, and reading many would tell nothing.
    constexpr std::size_t mostCandidates = 8;
    const double slack = meanSlack(lone.stats, std::max(rounding, roundingOf(lone)));
    const auto meanOf = [](const Lone* offer) { return offer->stats.mean; };
    Lones candidates;
    for (auto offer = std::ranges::lower_bound(offers, lone.stats.mean - slack, {}, meanOf);
         offer != offers.end() && meanOf(*offer) <= lone.stats.mean + slack && candidates.size() <= mostCandidates;
         ++offer) {
        if (mayBeTheSame(lone, **offer)) {
            candidates.push_back(*offer);
        }
    }
    if (candidates.size() > mostCandidates) {
        return nullptr;
    }
    std::erase_if(candidates, [&](const Lone* candidate) { return !isTheSame(lone, *candidate, job); });
    return candidates.size() == 1 ? candidates.front() : nullptr;
}

std::map<Shape, Lones> bySizes(std::span<const Lone> lones)
{
    std::map<Shape, Lones> buckets;
    for (const Lone& lone : lones) {
        buckets[sizesOf(*lone.tensor)].push_back(&lone);
    }
    return buckets;
}

std::vector<NamePair> pairsByValues(std::span<const Lone> left, std::span<const Lone> right, const Job& job)
{
    std::map<Shape, Lones> offers = bySizes(right);
    for (auto& [sizes, lones] : offers) {
        std::ranges::sort(lones, {}, [](const Lone* lone) { return lone->stats.mean; });
    }
    const double rounding = right.empty() ? 0 : roundingOf(*std::ranges::max_element(right, {}, roundingOf));
    Lones partners(left.size());
    job.beginStage("Matching values", left.size());
    parallelFor(left.size(), job, [&](std::size_t i) {
        if (const auto found = offers.find(sizesOf(*left[i].tensor)); found != offers.end()) {
            partners[i] = partnerOf(left[i], found->second, rounding, job);
        }
        job.advance(1);
    });
    std::map<const Lone*, int> claims;
    std::ranges::for_each(partners, [&](const Lone* partner) { ++claims[partner]; });
    std::vector<NamePair> pairs;
    for (std::size_t i = 0; i < left.size(); ++i) {
        if (partners[i] != nullptr && claims[partners[i]] == 1) {
            pairs.push_back({left[i].name, partners[i]->name});
        }
    }
    return pairs;
}

/// A tensor that has no peer, such as the head, can be the one that is wrong. It is then the last of its sizes.
void pairLastOfTheirSizes(std::vector<NamePair>& pairs, std::span<const Lone> left, std::span<const Lone> right)
{
    const std::vector<RenameRule> rules = inferRules(pairs);
    std::set<std::string> reached;
    std::set<std::string_view> offered;
    std::ranges::for_each(right, [&](const Lone& lone) { offered.insert(lone.name); });
    std::map<Shape, Lones> leftOver = bySizes(left);
    for (auto& [sizes, lones] : leftOver) {
        std::erase_if(lones, [&](const Lone* lone) {
            return offered.contains(*reached.insert(applyRules(rules, lone->name)).first);
        });
    }
    for (auto& [sizes, lones] : bySizes(right)) {
        std::erase_if(lones, [&](const Lone* lone) { return reached.contains(lone->name); });
        if (lones.size() == 1 && leftOver[sizes].size() == 1) {
            pairs.push_back({leftOver[sizes].front()->name, lones.front()->name});
        }
    }
}

} // namespace

std::vector<RenameRule> rulesFromValues(const Checkpoint& left, const Checkpoint& right, const AlignOptions& options,
                                        const Job& job)
{
    std::vector<std::uint32_t> onlyLeft;
    std::vector<std::uint32_t> onlyRight;
    for (const Pair& pair : align(left, right, options).pairs) {
        if (!pair.left || !pair.right) {
            (pair.left ? onlyLeft : onlyRight).push_back(pair.left ? *pair.left : *pair.right);
        }
    }
    if (onlyLeft.empty() || onlyRight.empty()) {
        return {};
    }
    const std::vector<Lone> ofLeft = lonesOf(left, onlyLeft, options.leftRoot, options.renames, job);
    const std::vector<Lone> ofRight = lonesOf(right, onlyRight, options.rightRoot, {}, job);
    std::vector<NamePair> pairs = pairsByValues(ofLeft, ofRight, job);
    if (!pairs.empty()) {
        pairLastOfTheirSizes(pairs, ofLeft, ofRight);
    }
    return inferRules(pairs);
}

} // namespace wscope
