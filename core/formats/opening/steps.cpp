#include "core/formats/opening/steps.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/opening/folder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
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
    // fairseq names a save in mid-epoch "checkpoint_2_1000.pt", and the one at its end "checkpoint2.pt".
    static const NamePattern fairseq(R"((?:.*/)?checkpoint(?:(\d{1,4})|_(\d{1,4})_\d+)\.pt)");
    if (const auto groups = fairseq.groups(label)) {
        return parseInteger(groups->front() + groups->back());
    }
    const auto groups = epochPattern().groups(label);
    return groups ? parseInteger(groups->front()) : std::nullopt;
}

/// A name with "#" for each number, and the whole numbers that it had. A decimal is a loss or a score.
struct Outline {
    std::string text;
    std::vector<std::optional<std::int64_t>> numbers;
};

/// Counts of tokens are written as "500M" or "1.5B".
std::optional<std::int64_t> scaled(const std::string& number, char unit)
{
    const double count = parseNumber(number).value_or(0) * std::pow(1e3, 2 + std::string_view("MBT").find(unit));
    return count < 0x1p62 ? std::optional(std::llround(count)) : std::nullopt;
}

Outline outlineOf(std::string_view label)
{
    static const re2::RE2 next(R"((\D*)(\d+(?:\.\d+)?)([MBT]?))", re2::RE2::Latin1);
    Outline outline;
    re2::StringPiece rest(label.data(), label.size());
    for (std::string text, number, unit; re2::RE2::Consume(&rest, next, &text, &number, &unit);) {
        outline.text += text + "#";
        if (!unit.empty()) {
            outline.numbers.push_back(scaled(number, unit.front()));
        } else if (isDigits(number)) {
            outline.numbers.push_back(parseInteger(number));
        }
    }
    outline.text.append(rest.data(), rest.size());
    if (outline.numbers.empty()) {
        // "latest_net_G.pth" carries on from "5_net_G.pth".
        static const re2::RE2 inPlaceOfANumber("latest|last|final|best|initial|init");
        re2::RE2::Replace(&outline.text, inPlaceOfANumber, "#");
    }
    return outline;
}

bool namesOnlyAnEpoch(const CheckpointChoice& choice)
{
    return choice.step && choice.step == epochIn(choice.label) &&
           std::ranges::count(outlineOf(choice.label).numbers, choice.step) == 1;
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

/// accelerate's examples save "epoch_1" beside "step_500", and nothing says which of the two came first.
void partEpochsFromSteps(std::vector<CheckpointChoice>& choices)
{
    const auto countsEpochs = [](const CheckpointChoice& choice) {
        return epochPattern().matches(choice.label) && namesOnlyAnEpoch(choice);
    };
    const auto countsSteps = [](const CheckpointChoice& choice) { return choice.step && !epochIn(choice.label); };
    if (std::ranges::any_of(choices, countsEpochs) && std::ranges::any_of(choices, countsSteps)) {
        for (CheckpointChoice& choice : choices) {
            if (choice.series.empty()) {
                choice.series = countsEpochs(choice) ? "epochs" : "steps";
            }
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
        NamePattern(R"((?:.*/)?checkpoint_\d{1,4}_(\d{1,18})\.pt)"),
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
    partEpochsFromSteps(choices);
}

void sortByStep(std::vector<CheckpointChoice>& choices)
{
    const bool byEpoch = std::ranges::all_of(
        choices, [](const CheckpointChoice& choice) { return !choice.step || epochIn(choice.label).has_value(); });
    static const NamePattern initial(R"((?i:(?:.*[-_/.])?init(?:ial)?(?:[-_./].*)?))");
    using Place = std::tuple<int, std::optional<std::int64_t>, bool, std::optional<std::int64_t>>;
    std::multimap<Place, CheckpointChoice> sorted;
    for (CheckpointChoice& choice : choices) {
        const int groupWithoutStep = initial.matches(choice.label) ? -1 : 1;
        const int group = choice.step ? 0 : groupWithoutStep;
        const Place place(group, byEpoch ? epochIn(choice.label) : std::nullopt, byEpoch && namesOnlyAnEpoch(choice),
                          choice.step);
        sorted.emplace(place, std::move(choice));
    }
    std::ranges::move(sorted | std::views::values, choices.begin());
}

} // namespace wscope
