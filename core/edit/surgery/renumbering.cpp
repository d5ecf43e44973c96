#include "core/edit/surgery/renumbering.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/edit/edited_sources.h"
#include "core/edit/operations.h"
#include "core/edit/renaming.h"
#include "core/training/optimizer_state.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <numeric>
#include <set>

namespace wscope::operations {
namespace {

/// One entry of the result.
struct Move {
    std::size_t from = 0; // its position before
    std::optional<NumberInKey> place;
    std::uint64_t number = 0;
    bool isCopy = false;
};

/// Puts each list's members in their new order, where its first member stood.
std::vector<Move> movesOf(std::span<const std::string> keys, const ListTest& isList,
                          std::span<const std::uint64_t> order)
{
    std::vector<std::optional<NumberInKey>> places;
    std::map<std::string_view, std::map<std::uint64_t, std::vector<std::size_t>>> lists;
    for (const std::string_view key : keys) {
        if (const auto& place = places.emplace_back(findNumber(key, isList))) {
            lists[key.substr(0, place->start)][place->number].push_back(places.size() - 1);
        }
    }
    std::vector<Move> moves;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        if (!places[i]) {
            moves.push_back({.from = i});
        } else if (auto list = lists.extract(std::string_view(keys[i]).substr(0, places[i]->start))) {
            std::set<std::uint64_t> seen;
            for (std::uint64_t number = 0; number < order.size(); ++number) {
                const bool isCopy = !seen.insert(order[number]).second;
                for (const std::size_t member : list.mapped()[order[number]]) {
                    moves.push_back({member, places[member], number, isCopy});
                }
            }
        }
    }
    return moves;
}

std::string movedName(std::string name, const Move& move)
{
    return move.place ? name.replace(move.place->start, move.place->length, std::to_string(move.number)) : name;
}

/// The containers stay of their kind, so that a list's item or an integer key is still one.
template <typename Entry>
Entry moved(Entry entry, const Move& move)
{
    const std::size_t before = entry.key.size();
    entry.key = movedName(std::move(entry.key), move);
    std::size_t end = 0;
    for (KeyStep& step : entry.nesting) {
        end += step.length + 1;
        if (move.place && move.place->start < end) {
            step.length = static_cast<std::uint32_t>(step.length + entry.key.size() - before);
            break;
        }
    }
    return entry;
}

template <typename Entry>
void moveEntries(std::vector<Entry>& entries, const ListTest& isList, std::span<const std::uint64_t> order)
{
    std::vector<std::string> keys;
    std::ranges::transform(entries, std::back_inserter(keys), &Entry::key);
    std::vector<Entry> result;
    std::map<std::pair<SourcePtr, std::uint64_t>, SourcePtr> copies;
    for (const Move& move : movesOf(keys, isList, order)) {
        Entry& entry = result.emplace_back(moved(entries[move.from], move));
        if constexpr (std::is_same_v<Entry, Tensor>) {
            if (move.isCopy) {
                // The edit ends by recognising quantized weights, which gives a copy an encoding of its own.
                const SourcePtr& stored =
                    copies.try_emplace({entry.stored, move.number}, untiedSource(entry.stored)).first->second;
                const SourcePtr values = entry.encoding || entry.values == entry.stored ? nullptr : entry.values;
                entry = makeTensor(entry.key, stored, entry.nesting);
                entry.values = values ? values : entry.values;
            }
        }
    }
    entries = std::move(result);
}

/// Lists of names stand in an optimizer's groups, and in a quantization's list of the modules that it spares.
void moveListedNames(Checkpoint& checkpoint, const ListTest& isList, std::span<const std::uint64_t> order)
{
    for (PlainValue& value : checkpoint.values) {
        const std::span<const Value> items = value.value.items();
        if (items.empty() || !(listsParameters(value) || contains(value.key, "quant")) ||
            !std::ranges::all_of(items, &Value::isText)) {
            continue;
        }
        std::vector<std::string> names;
        std::ranges::transform(items, std::back_inserter(names), &Value::text);
        Value::Items result;
        for (const Move& move : movesOf(names, isList, order)) {
            result.emplace_back(movedName(names[move.from], move));
        }
        value.value = Value::list(std::move(result));
    }
}

/// How the state of an optimizer that knows its parameters only by position must be renumbered.
struct PositionChange {
    std::string stateKey;
    std::vector<std::uint64_t> order;
    std::map<std::string, Value> members; // by the key of each group's list
};

[[noreturn]] void refuseState(std::string_view root)
{
    refuse(fmt::format("the state under '{}' is keyed by position, and it is not certain which weights it belongs to",
                       root),
           "delete the optimizer's state first");
}

std::vector<std::string> memberNamesOf(const ParameterGroup& group, const OptimizerState& optimizer,
                                       const std::map<std::string_view, std::string>& namesById)
{
    std::vector<std::string> names;
    for (const Value& member : group.members) {
        if (group.names.size() == group.members.size()) {
            names.push_back(group.names[names.size()].text());
        } else if (const auto found = namesById.find(member.display()); found != namesById.end()) {
            names.push_back(found->second);
        } else {
            refuseState(optimizer.root);
        }
    }
    return names;
}

std::optional<PositionChange> positionChangeOf(const OptimizerState& optimizer, const ParameterLinks& links,
                                               const ListTest& isList, std::span<const std::uint64_t> order)
{
    std::map<std::string_view, std::string> namesById;
    for (const StateOwner& owner : optimizer.owners) {
        if (!isDigits(owner.id)) {
            return std::nullopt;
        }
        const auto parameter = owner.tensors.empty() ? std::nullopt : links.parameterOf[owner.tensors.front().tensor];
        if (parameter && (links.parameters[*parameter].weight || links.parameters[*parameter].master)) {
            namesById.emplace(owner.id, links.parameters[*parameter].name);
        }
    }
    if (optimizer.owners.empty()) {
        return std::nullopt;
    }
    PositionChange change{.stateKey = joinKey(optimizer.root, "state")};
    for (const ParameterGroup& group : optimizer.groups) {
        Value::Items members;
        for (const Move& move : movesOf(memberNamesOf(group, optimizer, namesById), isList, order)) {
            members.emplace_back(change.order.size());
            change.order.push_back(group.members[move.from].unsignedInteger().value_or(0));
        }
        change.members.emplace(joinKey(optimizer.root, fmt::format("param_groups.{}.params", group.id)),
                               Value::list(std::move(members)));
    }
    if (change.order.empty()) {
        refuseState(optimizer.root);
    }
    return change;
}

void movePositionalState(Checkpoint& checkpoint, const ListTest& isList, std::span<const std::uint64_t> order)
{
    const ParameterLinks links = linkParameters(checkpoint);
    std::vector<PositionChange> changes;
    for (const OptimizerState& optimizer : findOptimizers(checkpoint)) {
        if (std::optional<PositionChange> change = positionChangeOf(optimizer, links, isList, order)) {
            changes.push_back(std::move(*change));
        }
    }
    for (const PositionChange& change : changes) {
        const auto isState = [&](std::string_view prefix) { return prefix == change.stateKey; };
        moveEntries(checkpoint.tensors, isState, change.order);
        moveEntries(checkpoint.values, isState, change.order);
        for (PlainValue& value : checkpoint.values) {
            if (const auto found = change.members.find(value.key); found != change.members.end()) {
                value.value = found->second;
            }
        }
    }
}

} // namespace

std::optional<NumberInKey> findNumber(std::string_view key, const ListTest& isList)
{
    for (const std::string_view part : split(key, '.')) {
        const auto start = static_cast<std::size_t>(part.data() - key.data());
        const std::optional<std::int64_t> number = isDigits(part) ? parseInteger(part) : std::nullopt;
        if (number && isList(key.substr(0, start == 0 ? 0 : start - 1))) {
            return NumberInKey{start, part.size(), static_cast<std::uint64_t>(*number)};
        }
    }
    return std::nullopt;
}

void renumber(Checkpoint& checkpoint, const ListTest& isList, std::span<const std::uint64_t> order)
{
    movePositionalState(checkpoint, isList, order);
    moveEntries(checkpoint.tensors, isList, order);
    moveEntries(checkpoint.values, isList, order);
    moveListedNames(checkpoint, isList, order);
    const auto isAffected = [&](const std::string& key) { return findNumber(key, isList).has_value(); };
    std::erase_if(checkpoint.replicas, [&](const Replica& replica) { return isAffected(replica.key); });
    for (Finding& finding : checkpoint.findings) {
        std::vector<std::string> keys;
        for (const Move& move : movesOf(finding.keys, isList, order)) {
            keys.push_back(movedName(finding.keys[move.from], move));
        }
        finding.keys = std::move(keys);
    }
}

std::vector<std::uint64_t> parseRanges(std::string_view text)
{
    constexpr std::int64_t largest = 100'000;
    std::string tidy = replaceAll(replaceAll(text, "–", "-"), "−", "-");
    std::ranges::replace_if(tidy, [](char c) { return c == ',' || c == '[' || c == ']'; }, ' ');
    tidy = replaceAll(replaceAll(tidy, " -", "-"), "- ", "-");
    std::vector<std::uint64_t> numbers;
    for (const std::string_view word : split(tidy, ' ')) {
        if (word.empty()) {
            continue;
        }
        const std::vector<std::string_view> ends = split(word, '-');
        const std::int64_t first = parseInteger(ends.front()).value_or(-1);
        const std::int64_t last = parseInteger(ends.back()).value_or(-1);
        if (ends.size() > 2 || std::min(first, last) < 0 || std::max({first, last, std::ssize(numbers)}) > largest) {
            refuse(fmt::format("cannot read '{}'", word), "write numbers and ranges, as in 0-13, 16-29");
        }
        for (std::int64_t i = 0; i <= std::abs(last - first); ++i) {
            numbers.push_back(static_cast<std::uint64_t>(last < first ? first - i : first + i));
        }
    }
    return numbers;
}

std::string formatRanges(std::span<const std::uint64_t> numbers)
{
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
            ++last;
        }
        ranges.push_back(first == last ? std::to_string(numbers[first])
                                       : fmt::format("{}-{}", numbers[first], numbers[last]));
    }
    return fmt::to_string(fmt::join(ranges, ", "));
}

} // namespace wscope::operations
