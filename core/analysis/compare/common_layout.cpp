#include "core/analysis/compare/common_layout.h"

#include "core/analysis/compare/ports.h"
#include "core/io/input_errors.h"
#include "core/layouts/conversion.h"
#include "core/layouts/experts.h"

#include <fmt/format.h>

namespace wscope {
namespace {

void convert(CheckpointPtr& side, const Value& config, std::string_view name, std::vector<std::string>& notes)
{
    const std::optional<Error> failure = failureOf([&] {
        layouts::Conversion conversion =
            layouts::toTransformers(*side, *side, config.isNone() ? layouts::ownConfigOf(*side) : config,
                                    layouts::Purpose::Compare, Job::current());
        Checkpoint converted = *side;
        converted.tensors = std::move(conversion.tensors);
        converted.replicas.clear();
        std::erase_if(converted.values, [](const PlainValue& value) { return value.key == layouts::tensorRanksKey; });
        side = std::make_shared<const Checkpoint>(std::move(converted));
        notes.push_back(fmt::format("The {} is shown as transformers would hold it, and not in its own layout.", name));
        notes.insert(notes.end(), conversion.notes.begin(), conversion.notes.end());
    });
    if (failure) {
        notes.push_back(
            fmt::format("The {} could not be brought into transformers' layout: {}.", name, failure->cause()));
    }
}

Value transformersConfigOf(const Checkpoint& checkpoint)
{
    const Value config = layouts::configOf(checkpoint);
    return config["model_type"].isText() ? config : Value();
}

} // namespace

std::vector<std::string> bringIntoOneLayout(CheckpointPtr& left, CheckpointPtr& right)
{
    std::vector<std::string> notes;
    lineUpPorts(left, right, notes);
    const bool convertsLeft = layouts::needsConversion(*left);
    const bool convertsRight = layouts::needsConversion(*right);
    const layouts::Framework* ofLeft = convertsLeft || convertsRight ? layouts::frameworkOf(*left) : nullptr;
    const layouts::Framework* ofRight = ofLeft != nullptr ? layouts::frameworkOf(*right) : nullptr;
    // Two steps of one run line up as they are.
    if (ofRight != nullptr && (ofLeft != ofRight || convertsLeft != convertsRight)) {
        const Value leftConfig = transformersConfigOf(*left);
        const Value rightConfig = transformersConfigOf(*right);
        if (convertsLeft) {
            convert(left, rightConfig.isNone() ? leftConfig : rightConfig, "left", notes);
        }
        if (convertsRight) {
            convert(right, leftConfig.isNone() ? rightConfig : leftConfig, "right", notes);
        }
    }
    if (const bool stacksLeft = layouts::hasStackedExperts(*left); stacksLeft != layouts::hasStackedExperts(*right)) {
        CheckpointPtr& stacked = stacksLeft ? left : right;
        if (Checkpoint parted = *stacked; layouts::matchExperts(parted, stacksLeft ? *right : *left)) {
            stacked = std::make_shared<const Checkpoint>(std::move(parted));
            notes.push_back(
                fmt::format("The {}'s stacked experts are shown one by one.", stacksLeft ? "left" : "right"));
        }
    }
    return notes;
}

} // namespace wscope
