#pragma once

#include "core/checkpoint/checkpoint.h"

#include <functional>

/// Removes, reorders and repeats the members of numbered lists of modules.
namespace wscope::operations {

/// Says whether the number that follows this prefix, which has no final dot, is one of those to change.
using ListTest = std::function<bool(std::string_view prefix)>;

struct NumberInKey {
    std::size_t start = 0;
    std::size_t length = 0;
    std::uint64_t number = 0;
};

std::optional<NumberInKey> findNumber(std::string_view key, const ListTest& isList);

/// Member `order[i]` of each such list becomes member i, and the rest go. Master weights, optimizer state and the
/// values that name modules follow. A repeated member is a copy that is not tied to the first.
void renumber(Checkpoint& checkpoint, const ListTest& isList, std::span<const std::uint64_t> order);

/// Reads numbers and ranges as people type them: "0-13, 16-29". A range may run backwards.
std::vector<std::uint64_t> parseRanges(std::string_view text);
std::string formatRanges(std::span<const std::uint64_t> numbers);

} // namespace wscope::operations
