#include "core/analysis/compare/comparison.h"
#include "core/base/text.h"

#include <algorithm>

namespace wscope {
namespace {

/// Formats differ in whether they keep a tuple a tuple, which is no change.
bool sameData(const Value& a, const Value& b)
{
    return a.isSequence() && b.isSequence() ? std::ranges::equal(a.items(), b.items(), sameData) : a == b;
}

} // namespace

std::vector<ValueChange> compareValues(const Checkpoint& left, const Checkpoint& right)
{
    std::unordered_map<std::string_view, ValueChange> both;
    for (const PlainValue& value : left.values) {
        both[value.key] = {value.key, value.value};
    }
    for (const PlainValue& value : right.values) {
        both[value.key].key = value.key;
        both[value.key].right = value.value;
    }
    std::vector<ValueChange> changes;
    for (auto& [key, change] : both) {
        if (!change.left || !change.right || !sameData(*change.left, *change.right)) {
            changes.push_back(std::move(change));
        }
    }
    std::ranges::sort(changes, naturalLess, &ValueChange::key);
    return changes;
}

} // namespace wscope
