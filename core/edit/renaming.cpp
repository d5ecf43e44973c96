#include "core/edit/renaming.h"

#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/kinds.h"
#include "core/edit/operations.h"
#include "core/training/parameters.h"

#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

using operations::refuse;

/// Where `name` stands in `key` as whole parts.
std::size_t findParts(std::string_view key, std::string_view name)
{
    return ("." + std::string(key) + ".").rfind("." + std::string(name) + ".");
}

struct NameChange {
    std::string before;
    std::string after;
};

/// The keys of a parameter's state repeat the end of its own key: "master.fc.weight" and
/// "optimizer.state.fc.weight.exp_avg" both do for "model.fc.weight". This finds that end, and what the owner's rename
/// makes of it.
std::optional<NameChange> sharedName(std::string_view owner, std::string_view renamedOwner, std::string_view follower)
{
    std::size_t start = 0;
    while (findParts(follower, owner.substr(start)) == std::string::npos) {
        start = owner.find('.', start) + 1;
        if (start == 0) {
            return std::nullopt;
        }
    }
    const std::string_view name = owner.substr(start);
    std::string_view root = owner.substr(0, start);
    if (!renamedOwner.starts_with(root) && ("." + std::string(renamedOwner)).ends_with("." + std::string(name))) {
        return std::nullopt; // Only the root changed.
    }
    while (!renamedOwner.starts_with(root)) {
        root = root.substr(0, root.substr(0, root.size() - 1).rfind('.') + 1);
    }
    return NameChange{std::string(name), std::string(renamedOwner.substr(root.size()))};
}

/// The new key of every tensor and value.
class Renaming {
public:
    Renaming(const Checkpoint& checkpoint, const Renamer& renamer, StateFollows follows) : m_checkpoint(checkpoint)
    {
        for (const Tensor& tensor : checkpoint.tensors) {
            tensorKeys.push_back(renamer(tensor.key, tensor.nesting));
        }
        for (const PlainValue& value : checkpoint.values) {
            valueKeys.push_back(value.origin == ValueOrigin::State ? renamer(value.key, value.nesting) : value.key);
        }
        if (follows == StateFollows::Yes) {
            const ParameterLinks links = linkParameters(checkpoint);
            for (const Parameter& parameter : links.parameters) {
                takeStateAlong(parameter);
            }
            takeSettingsAlong();
            takeCompanionsAlong(renamer);
        }
    }

    RenamePreview preview() const
    {
        std::unordered_map<std::string_view, std::size_t> uses;
        forEachKey([&](const std::string&, const std::string& after) { ++uses[after]; });
        RenamePreview result;
        forEachKey([&](const std::string& before, const std::string& after) {
            if (before != after) {
                result.rows.push_back({before, after, uses[after] > 1 || after.empty()});
                result.collisions += result.rows.back().collides ? 1 : 0;
            }
        });
        return result;
    }

    template <typename Visit>
    void forEachKey(const Visit& visit) const
    {
        for (std::size_t i = 0; i < tensorKeys.size(); ++i) {
            visit(m_checkpoint.tensors[i].key, tensorKeys[i]);
        }
        for (std::size_t i = 0; i < valueKeys.size(); ++i) {
            visit(m_checkpoint.values[i].key, valueKeys[i]);
        }
    }

    std::vector<std::string> tensorKeys;
    std::vector<std::string> valueKeys;
    std::unordered_map<std::string, std::string> parameterNames;

private:
    /// A quantized weight may be renamed by its stored key or by its logical one. Its companions follow, unless they
    /// are given names of their own.
    void takeCompanionsAlong(const Renamer& renamer)
    {
        const std::vector<Tensor>& tensors = m_checkpoint.tensors;
        const EncodingGroups groups(m_checkpoint);
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            if (!tensors[i].isEncoded() || !tensors[i].key.ends_with(tensors[i].encoding->storedName)) {
                continue;
            }
            const Encoding& encoding = *tensors[i].encoding;
            const std::string logical = logicalKeyOf(tensors[i]);
            const std::string renamed = renamer(logical, renamedNesting(tensors[i].key, tensors[i].nesting, logical));
            if (renamed != logical &&
                (tensorKeys[i] == tensors[i].key || !tensorKeys[i].ends_with(encoding.storedName))) {
                const bool keepsName = lastPart(renamed) == encoding.logicalName || encoding.logicalName.empty();
                tensorKeys[i] =
                    keepsName ? renamed.substr(0, renamed.size() - encoding.logicalName.size()) + encoding.storedName
                              : renamed;
            }
            if (tensorKeys[i] == tensors[i].key || !tensorKeys[i].ends_with(encoding.storedName)) {
                continue;
            }
            const std::string before = tensors[i].key.substr(0, tensors[i].key.size() - encoding.storedName.size());
            const std::string after = tensorKeys[i].substr(0, tensorKeys[i].size() - encoding.storedName.size());
            for (const std::size_t companion : groups.of(tensors[i]).companions) {
                if (const std::string& key = tensors[companion].key;
                    tensorKeys[companion] == key && key.starts_with(before)) {
                    tensorKeys[companion] = after + key.substr(before.size());
                }
            }
        }
    }

    void takeStateAlong(const Parameter& parameter)
    {
        const auto isRenamed = [&](std::optional<std::size_t> i) {
            return i && tensorKeys[*i] != m_checkpoint.tensors[*i].key;
        };
        const auto owner = isRenamed(parameter.weight) ? parameter.weight : parameter.master;
        if (!isRenamed(owner)) {
            return;
        }
        // State that is keyed by position may have its names in param_names alone.
        const auto named = sharedName(m_checkpoint.tensors[*owner].key, tensorKeys[*owner], parameter.name);
        if (named && named->before == parameter.name && !parameter.state.empty() &&
            findParts(m_checkpoint.tensors[parameter.state.front().tensor].key, parameter.name) == std::string::npos) {
            parameterNames.emplace(named->before, named->after);
        }
        std::vector<std::optional<std::size_t>> followers{parameter.weight, parameter.master};
        for (const Parameter::State& state : parameter.state) {
            followers.push_back(parameter.inferred ? std::nullopt : std::optional(state.tensor));
        }
        for (const std::optional<std::size_t> follower : followers) {
            if (!follower || follower == owner) {
                continue;
            }
            const std::string& key = m_checkpoint.tensors[*follower].key;
            if (const auto change = sharedName(m_checkpoint.tensors[*owner].key, tensorKeys[*owner], key)) {
                if (!isRenamed(follower)) {
                    tensorKeys[*follower].replace(findParts(key, change->before), change->before.size(), change->after);
                }
                if (findParts(tensorKeys[*follower], change->after) != std::string::npos) {
                    parameterNames.emplace(change->before, change->after);
                }
            }
        }
    }

    /// Renames the plain values that stand under a renamed parameter, such as its step or its own learning rate.
    void takeSettingsAlong()
    {
        for (std::size_t i = 0; i < valueKeys.size(); ++i) {
            const std::optional<SettingKey> setting = settingKeyOf(m_checkpoint.values[i].key);
            const auto found = setting ? parameterNames.find(std::string(setting->parameter)) : parameterNames.end();
            if (found != parameterNames.end() && valueKeys[i] == m_checkpoint.values[i].key) {
                valueKeys[i].replace(setting->start, found->first.size(), found->second);
            }
        }
    }

    const Checkpoint& m_checkpoint;
};

void refuseCollisions(const RenamePreview& preview)
{
    const auto first = std::ranges::find_if(preview.rows, &RenamePreview::Row::collides);
    if (first == preview.rows.end()) {
        return;
    }
    if (first->after.empty()) {
        refuse(fmt::format("'{}' would be left with no name", first->before));
    }
    const auto second = std::ranges::find(first + 1, preview.rows.end(), first->after, &RenamePreview::Row::after);
    refuse(second == preview.rows.end()
               ? fmt::format("'{}' would become '{}', which is taken", first->before, first->after)
               : fmt::format("'{}' and '{}' would both become '{}'", first->before, second->before, first->after),
           second == preview.rows.end() ? "choose another name, or delete that key first"
                                        : "keep the part that tells them apart");
}

/// Rules that each double a key would otherwise fill the memory in a few dozen steps.
void refuseLongKeys(const RenamePreview& preview)
{
    constexpr std::size_t longestKey = 65'535;
    for (const RenamePreview::Row& row : preview.rows) {
        if (row.after.size() > std::max(longestKey, row.before.size())) {
            refuse(fmt::format("a key would grow to {} bytes, and the limit is {}", row.after.size(), longestKey),
                   "check the replacement");
        }
    }
}

/// An optimizer's groups list their parameters by name.
void renameListed(PlainValue& value, const std::unordered_map<std::string, std::string>& names)
{
    Value::Items items(value.value.items().begin(), value.value.items().end());
    for (Value& item : items) {
        const auto found = item.isText() ? names.find(item.text()) : names.end();
        item = found != names.end() ? Value(found->second) : item;
    }
    value.value = Value::list(std::move(items));
}

template <typename Entry>
void giveKey(Entry& entry, std::string key)
{
    entry.nesting = renamedNesting(entry.key, entry.nesting, key);
    entry.key = std::move(key);
}

/// Renames an item that was pickled whole, if all of its remaining keys moved under one new prefix.
void followContent(WholeItem& item, const std::unordered_map<std::string_view, std::string_view>& newKeys)
{
    std::set<std::string_view> places;
    const auto add = [&](const std::string& tail) {
        if (const auto found = newKeys.find(item.key + tail); found != newKeys.end()) {
            const std::string_view key = found->second;
            places.insert(key.ends_with(tail) ? key.substr(0, key.size() - tail.size()) : "");
        }
    };
    std::ranges::for_each(item.content->tensors, add, &Tensor::key);
    std::ranges::for_each(item.content->values, add, &PlainValue::key);
    if (places.size() == 1 && !places.begin()->empty()) {
        item.key = *places.begin();
    }
}

} // namespace

std::optional<SettingKey> settingKeyOf(std::string_view key)
{
    for (const std::string_view container : {".param_groups.", ".state."}) {
        const std::size_t at = key.find(container);
        if (at != std::string_view::npos && key.rfind('.') > at + container.size()) {
            const std::size_t start = at + container.size();
            return SettingKey{start, key.substr(start, key.rfind('.') - start)};
        }
    }
    return std::nullopt;
}

bool listsParameters(const PlainValue& value)
{
    const std::string_view name = lastPart(value.key);
    return value.value.isSequence() && (name == "params" || name == "param_names") &&
           contains(value.key, "param_groups.");
}

std::size_t renameKeys(Checkpoint& checkpoint, const Renamer& renamer, StateFollows follows)
{
    Renaming renaming(checkpoint, renamer, follows);
    const RenamePreview preview = renaming.preview();
    refuseLongKeys(preview);
    refuseCollisions(preview);
    if (!checkpoint.wholeItems.empty()) {
        std::unordered_map<std::string_view, std::string_view> allKeys;
        renaming.forEachKey([&](std::string_view before, std::string_view after) { allKeys.emplace(before, after); });
        std::ranges::for_each(checkpoint.wholeItems, [&](WholeItem& item) { followContent(item, allKeys); });
    }
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        giveKey(checkpoint.tensors[i], std::move(renaming.tensorKeys[i]));
    }
    for (std::size_t i = 0; i < checkpoint.values.size(); ++i) {
        giveKey(checkpoint.values[i], std::move(renaming.valueKeys[i]));
        if (!renaming.parameterNames.empty() && listsParameters(checkpoint.values[i])) {
            renameListed(checkpoint.values[i], renaming.parameterNames);
        }
    }
    std::unordered_map<std::string_view, const std::string*> newKeys;
    for (const RenamePreview::Row& row : preview.rows) {
        newKeys.emplace(row.before, &row.after);
    }
    const auto follow = [&](std::string& key) { key = newKeys.contains(key) ? *newKeys.at(key) : key; };
    for (Finding& finding : checkpoint.findings) {
        std::ranges::for_each(finding.keys, follow);
    }
    std::ranges::for_each(checkpoint.replicas, follow, &Replica::key);
    return preview.rows.size();
}

RenamePreview previewRename(const Checkpoint& checkpoint, const Edit& edit)
{
    const EditKind& kind = checkedKindOf(edit);
    if (kind.renamer == nullptr) {
        return {};
    }
    return Renaming(checkpoint, kind.renamer(operations::Arguments(edit.arguments)), StateFollows::Yes).preview();
}

} // namespace wscope
