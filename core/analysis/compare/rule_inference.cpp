#include "core/analysis/compare/rule_inference.h"

#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace wscope {
namespace {

/// A name cut at its runs of digits. There is one more text than there are numbers.
struct Outline {
    std::vector<std::string> texts{1};
    std::vector<std::string> numbers;
};

Outline outlineOf(std::string_view name)
{
    Outline outline;
    bool inNumber = false;
    for (const char letter : name) {
        const bool isDigit = letter >= '0' && letter <= '9';
        if (isDigit && !inNumber) {
            outline.numbers.emplace_back();
            outline.texts.emplace_back();
        }
        (isDigit ? outline.numbers : outline.texts).back() += letter;
        inNumber = isDigit;
    }
    return outline;
}

std::string asPattern(std::string_view text)
{
    std::string pattern;
    for (const char letter : text) {
        // An escaped ">" keeps a name from holding the rule's own arrow.
        pattern.append(contains(R"(\.^$|?*+()[]{}>)", std::string_view(&letter, 1)) ? "\\" : "").push_back(letter);
    }
    return pattern;
}

std::string literal(std::string_view text)
{
    return replaceAll(text, "\\", "\\\\");
}

struct Example {
    const NamePair* pair;
    Outline left;
    Outline right;
};

using Examples = std::vector<const Example*>;

/// For each number of the left name, whether it is a part of the name, as the 1 of "fc1" is, and not a count.
std::vector<bool> fixedNumbers(const Outline& outline)
{
    std::vector<bool> fixed;
    for (std::size_t i = 0; i < outline.numbers.size(); ++i) {
        const std::string& before = outline.texts[i];
        fixed.push_back(!before.empty() && !contains("._/-[", std::string_view(&before.back(), 1)));
    }
    return fixed;
}

/// The pattern that the name shares with its peers, and for each number its group, or 0 if it is fixed.
std::pair<std::string, std::vector<int>> patternOf(const Outline& outline)
{
    constexpr int mostGroups = 9;
    const std::vector<bool> fixed = fixedNumbers(outline);
    std::string pattern = "^" + asPattern(outline.texts[0]);
    std::vector<int> groups;
    int count = 0;
    for (std::size_t i = 0; i < fixed.size(); ++i) {
        groups.push_back(fixed[i] || count == mostGroups ? 0 : ++count);
        pattern += (groups.back() > 0 ? R"((\d+))" : outline.numbers[i]) + asPattern(outline.texts[i + 1]);
    }
    return {pattern + "$", groups};
}

/// Each number on the right is the left's that it equals most often. On a tie, an unused one goes first.
std::string replacementFor(const Examples& examples, std::span<const int> groups)
{
    const Outline& model = examples.front()->right;
    std::string replacement = literal(model.texts[0]);
    std::vector<bool> isUsed(groups.size());
    for (std::size_t place = 0; place < model.numbers.size(); ++place) {
        const auto agreeing = [&](const auto& numberOf) {
            return std::ranges::count_if(
                examples, [&](const Example* one) { return one->right.numbers[place] == numberOf(*one); });
        };
        const bool isFixed = fixedNumbers(model)[place];
        std::tuple<std::ptrdiff_t, bool, bool> best{agreeing([&](const Example&) { return model.numbers[place]; }),
                                                    isFixed, true};
        std::optional<std::size_t> chosen;
        for (std::size_t i = 0; i < groups.size(); ++i) {
            const std::tuple score{agreeing([&](const Example& one) { return one.left.numbers[i]; }), !isUsed[i],
                                   false};
            if (groups[i] > 0 && score > best) {
                best = score;
                chosen = i;
            }
        }
        if (chosen) {
            isUsed[*chosen] = true;
        }
        replacement +=
            (chosen ? fmt::format("\\{}", groups[*chosen]) : model.numbers[place]) + literal(model.texts[place + 1]);
    }
    // A rule that drops a number would give all the peers one name.
    for (std::size_t i = 0; i < groups.size(); ++i) {
        if (groups[i] > 0 && !isUsed[i]) {
            return {};
        }
    }
    return replacement;
}

std::optional<RenameRule> commonRule(const std::string& pattern, const Examples& peers)
{
    std::map<std::vector<std::string>, Examples> byRightOutline;
    for (const Example* peer : peers) {
        byRightOutline[peer->right.texts].push_back(peer);
    }
    const Examples& most =
        std::ranges::max_element(byRightOutline, {}, [](const auto& entry) { return entry.second.size(); })->second;
    const std::string replacement = replacementFor(most, patternOf(most.front()->left).second);
    if (replacement.empty()) {
        return std::nullopt;
    }
    RenameRule rule(pattern + "=>" + replacement);
    const auto following = std::ranges::count_if(
        peers, [&](const Example* peer) { return rule.apply(peer->pair->left) == peer->pair->right; });
    return 2 * following >= std::ssize(peers) && (following > 1 || peers.size() == 1) ? std::optional(std::move(rule))
                                                                                      : std::nullopt;
}

} // namespace

std::vector<RenameRule> inferRules(std::span<const NamePair> pairs)
{
    std::vector<Example> examples;
    examples.reserve(pairs.size());
    std::map<std::string, Examples> byPattern;
    for (const NamePair& pair : pairs) {
        examples.push_back({&pair, outlineOf(pair.left), outlineOf(pair.right)});
        byPattern[patternOf(examples.back().left).first].push_back(&examples.back());
    }
    std::vector<RenameRule> rules;
    for (const auto& [pattern, peers] : byPattern) {
        if (std::optional<RenameRule> rule = commonRule(pattern, peers)) {
            rules.push_back(std::move(*rule));
            continue;
        }
        for (const Example* peer : peers) {
            rules.emplace_back(fmt::format("^{}$=>{}", asPattern(peer->pair->left), literal(peer->pair->right)));
        }
    }
    return rules;
}

} // namespace wscope
