#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/operations.h"
#include "core/edit/renaming.h"
#include "core/training/parameters.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope::operations {
namespace {

using Names = std::unordered_set<std::string>;

/// Marks the master weight and state of each parameter that loses every one of its weight's names, and returns
/// the names or numbers by which the optimizer knows those parameters.
Names takeStateAlong(const Checkpoint& checkpoint, std::vector<bool>& doomed)
{
    const ParameterLinks links = linkParameters(checkpoint);
    std::vector<bool> survives(links.parameters.size());
    for (std::size_t i = 0; i < doomed.size(); ++i) {
        if (const auto owner = links.parameterOf[i]; owner && !doomed[i]) {
            const Parameter& parameter = links.parameters[*owner];
            const Part home = parameter.weight ? Part::Weight : Part::Master;
            survives[*owner] = survives[*owner] || links.parts[i] == home || (!parameter.weight && !parameter.master);
        }
    }
    // Dropping every weight at once is how a user keeps the master weights or the optimizer alone.
    if (std::ranges::find(survives, true) == survives.end()) {
        return {};
    }
    Names names;
    for (std::size_t i = 0; i < doomed.size(); ++i) {
        if (const auto owner = links.parameterOf[i]; owner && !survives[*owner]) {
            doomed[i] = true;
            if (const auto setting = settingKeyOf(checkpoint.tensors[i].key)) {
                names.emplace(setting->parameter);
            }
        }
    }
    return names;
}

void forgetParameters(Checkpoint& checkpoint, const Names& names)
{
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        const std::optional<SettingKey> setting = settingKeyOf(value.key);
        // Under param_groups, a bare number is a group and not a parameter.
        const bool isGroup =
            setting && value.key.find(".param_groups.") != std::string::npos && isDigits(setting->parameter);
        return setting && !isGroup && names.contains(std::string(setting->parameter));
    });
    for (PlainValue& members : checkpoint.values) {
        if (!listsParameters(members) || lastPart(members.key) != "params") {
            continue;
        }
        const Value before = members.value;
        const auto shorten = [&](Value& list) {
            Value::Items kept;
            for (std::size_t i = 0; i < list.items().size(); ++i) {
                if (i >= before.items().size() || !names.contains(before.items()[i].display(std::string::npos))) {
                    kept.push_back(list.items()[i]);
                }
            }
            list = Value::list(std::move(kept));
        };
        shorten(members.value);
        // "param_names" runs beside "params", which may hold only numbers.
        const auto labels = std::ranges::find(
            checkpoint.values, members.key.substr(0, members.key.size() - 1) + "_names", &PlainValue::key);
        if (labels != checkpoint.values.end()) {
            shorten(labels->value);
        }
    }
}

enum class LoneCompanions { Go, Stay };

/// A weight that stays keeps what it needs, and one that goes takes its companions along.
void keepGroupsWhole(const Checkpoint& checkpoint, std::vector<bool>& doomed, LoneCompanions lone)
{
    const EncodingGroups groups(checkpoint);
    for (std::size_t i = 0; i < doomed.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const std::optional<std::size_t> weight = tensor.isCompanion ? groups.of(tensor).weight : std::nullopt;
        if (!weight || doomed[i] == doomed[*weight]) {
            continue;
        }
        if (lone == LoneCompanions::Stay) {
            doomed[i] = false;
        } else if (doomed[*weight]) {
            doomed[i] = true;
        } else if (isNeededByWeight(tensor) && tensor.encoding->state == Encoding::State::Decoded) {
            refuse(fmt::format("'{}' cannot be decoded without '{}'", checkpoint.tensors[*weight].key, tensor.key),
                   "delete the weight, or change its dtype first");
        }
    }
}

void eraseTensors(Checkpoint& checkpoint, const std::vector<bool>& doomed)
{
    std::vector<Tensor> kept;
    Names gone;
    for (std::size_t i = 0; i < doomed.size(); ++i) {
        if (doomed[i]) {
            gone.insert(std::move(checkpoint.tensors[i].key));
        } else {
            kept.push_back(std::move(checkpoint.tensors[i]));
        }
    }
    checkpoint.tensors = std::move(kept);
    std::erase_if(checkpoint.findings, [&](const Finding& finding) {
        return !finding.keys.empty() &&
               std::ranges::all_of(finding.keys, [&](const std::string& key) { return gone.contains(key); });
    });
}

} // namespace

void remove(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::vector<std::string> keys = arguments.texts("keys");
    KeySet chosen(keys);
    std::vector<bool> doomed;
    doomed.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        doomed.push_back(chosen.covers(tensor.key));
    }
    keepGroupsWhole(checkpoint, doomed, LoneCompanions::Go);
    const Names names = takeStateAlong(checkpoint, doomed);
    std::erase_if(checkpoint.values, [&](const PlainValue& value) { return chosen.covers(value.key); });
    chosen.requireAllUsed();
    eraseTensors(checkpoint, doomed);
    if (!names.empty()) {
        forgetParameters(checkpoint, names);
    }
}

void keepOnly(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::vector<std::string> keys = arguments.texts("keys");
    KeySet chosen(keys);
    std::vector<bool> doomed;
    doomed.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        doomed.push_back(!chosen.covers(tensor.key));
    }
    keepGroupsWhole(checkpoint, doomed, LoneCompanions::Stay);
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        return !chosen.covers(value.key) && value.origin == ValueOrigin::State;
    });
    chosen.requireAllUsed();
    eraseTensors(checkpoint, doomed);
}

} // namespace wscope::operations
