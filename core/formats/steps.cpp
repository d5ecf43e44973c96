#include "core/formats/steps.h"

#include "core/base/numbers.h"
#include "core/formats/folder.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace wscope {
namespace {

const NamePattern& epochPattern()
{
    static const NamePattern pattern(R"((?i:.*epoch[-_=]?(\d{1,18})(?:[-_./].*)?))");
    return pattern;
}

std::optional<std::int64_t> epochIn(std::string_view label)
{
    const auto groups = epochPattern().groups(label);
    return groups ? parseInteger(groups->front()) : std::nullopt;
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
        NamePattern(R"((?:.*[-_=/.])?(\d{1,18})(?:\.[a-z.]+)?)"),
        NamePattern(R"(.*\D(\d{3,18})\.[a-z.]+)"),
    };
    for (const NamePattern& pattern : patterns) {
        if (const auto groups = pattern.groups(label)) {
            return parseInteger(groups->front());
        }
    }
    return std::nullopt;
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
