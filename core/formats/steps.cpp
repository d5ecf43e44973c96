#include "core/formats/steps.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/folder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <re2/re2.h>
#include <set>

namespace wscope {
namespace {

const NamePattern& epochPattern()
{
    static const NamePattern pattern(R"((?i:(?:.*epoch|(?:.*[-_/.])?ep)[-_=]?(\d{1,18})(?:[-_./].*)?))");
    return pattern;
}

std::optional<std::int64_t> epochIn(std::string_view label)
{
    const auto groups = epochPattern().groups(label);
    return groups ? parseInteger(groups->front()) : std::nullopt;
}

/// A name with "#" for each number, and the whole numbers that it had. A decimal is a loss or a score.
struct Outline {
    std::string text;
    std::vector<std::optional<std::int64_t>> numbers;
};

Outline outlineOf(std::string_view label)
{
    static const re2::RE2 next(R"((\D*)(\d+(?:\.\d+)?))", re2::RE2::Latin1);
    Outline outline;
    re2::StringPiece rest(label.data(), label.size());
    for (std::string text, number; re2::RE2::Consume(&rest, next, &text, &number);) {
        outline.text += text + "#";
        if (isDigits(number)) {
            outline.numbers.push_back(parseInteger(number));
        }
    }
    outline.text.append(rest.data(), rest.size());
    return outline;
}

/// "gpt2.pt" has no step, but "model2.pt" beside "model10.pt" has: the one number in which the names differ.
void takeStepsFromSiblings(std::vector<CheckpointChoice>& choices, const std::vector<Outline>& outlines)
{
    struct Siblings {
        const Outline* first;
        std::set<std::size_t> varying;
    };
    std::map<std::pair<std::string_view, std::size_t>, Siblings> groups;
    const auto groupOf = [&](const Outline& outline) -> Siblings& {
        return groups.try_emplace({outline.text, outline.numbers.size()}, Siblings{&outline, {}}).first->second;
    };
    for (const Outline& outline : outlines) {
        Siblings& group = groupOf(outline);
        for (std::size_t i = 0; i < outline.numbers.size(); ++i) {
            if (outline.numbers[i] != group.first->numbers[i]) {
                group.varying.insert(i);
            }
        }
    }
    for (std::size_t i = 0; i < choices.size(); ++i) {
        if (const Siblings& group = groupOf(outlines[i]); !choices[i].step && group.varying.size() == 1) {
            choices[i].step = outlines[i].numbers[*group.varying.begin()];
        }
    }
}

/// Two names that come to the same step twice are different models, such as G_100.pth and D_100.pth.
void markSeries(std::vector<CheckpointChoice>& choices, const std::vector<Outline>& outlines)
{
    std::map<std::int64_t, std::set<std::string_view>> namesAtStep;
    for (std::size_t i = 0; i < choices.size(); ++i) {
        if (const std::optional<std::int64_t> step = choices[i].step) {
            namesAtStep[*step].insert(outlines[i].text);
        }
    }
    if (std::ranges::count_if(namesAtStep, [](const auto& entry) { return entry.second.size() > 1; }) > 1) {
        for (std::size_t i = 0; i < choices.size(); ++i) {
            choices[i].series = outlines[i].text;
        }
    }
}

} // namespace

std::optional<std::int64_t> stepIn(std::string_view label)
{
    static const NamePattern thousands(
        R"((?i:(?:.*(?:[-_=/]|step|iter|ckpt))?(\d{1,9}(?:\.\d{1,3})?)k(?:\.[a-z.]+)?))");
    if (const auto groups = thousands.groups(label)) {
        return std::llround(1000 * parseNumber(groups->front()).value_or(0));
    }
    // The surest first, as a name may hold an epoch and a loss too.
    static const std::array patterns{
        NamePattern(R"((?i:.*(?:step|iter(?:ation)?|checkpoint|ckpt|update)s?[-_=]?(\d{1,18})(?:[-_./].*)?))"),
        epochPattern(),
        NamePattern(R"((?:.*[-_=/.])?(\d{1,18})[-_][a-z_=]*\d+\.\d+(?:\.[a-z.]+)?)"),
        NamePattern(R"((?:.*[-_=/]|.*\D\.)?(\d{1,18})(?:\.[a-z.]+)?)"),
        NamePattern(R"(.*[^\d.](\d{3,18})\.[a-z.]+)"),
    };
    for (const NamePattern& pattern : patterns) {
        if (const auto groups = pattern.groups(label)) {
            return parseInteger(groups->front());
        }
    }
    return std::nullopt;
}

void relateSteps(std::vector<CheckpointChoice>& choices)
{
    std::vector<Outline> outlines;
    outlines.reserve(choices.size());
    for (const CheckpointChoice& choice : choices) {
        outlines.push_back(outlineOf(choice.label));
    }
    takeStepsFromSiblings(choices, outlines);
    markSeries(choices, outlines);
}

void sortByStep(std::vector<CheckpointChoice>& choices)
{
    const bool byEpoch = std::ranges::all_of(
        choices, [](const CheckpointChoice& choice) { return !choice.step || epochIn(choice.label).has_value(); });
    std::ranges::stable_sort(choices, {}, [&](const CheckpointChoice& choice) {
        return std::tuple(!choice.step, byEpoch ? epochIn(choice.label) : std::nullopt, choice.step);
    });
}

} // namespace wscope
