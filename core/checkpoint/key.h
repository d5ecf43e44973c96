#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

/// How one part of a key was reached in the saved object.
/// An OtherKey, such as a float or a tuple, is known only by how it prints.
enum class StepKind : std::uint8_t { TextKey, IntegerKey, ListItem, TupleItem, Attribute, OtherKey };

struct KeyStep {
    StepKind kind = StepKind::TextKey;
    std::uint32_t length = 0; // of this part in the key, in bytes

    bool operator==(const KeyStep&) const = default;
};

/// The containers behind a dotted key, outermost first, so that a writer can rebuild them: a dict key may
/// itself hold dots. Empty means one text key in a top-level dict.
using Nesting = std::vector<KeyStep>;

struct KeyPart {
    StepKind kind;
    std::string_view text;
};

std::vector<KeyPart> partsOf(std::string_view key, const Nesting& nesting);
/// Adds one step to a key that is being built.
void appendStep(std::string& key, Nesting& nesting, StepKind kind, std::string_view text);
/// The nesting after a rename: containers named alike at both ends stay, and what lies between is one text key.
Nesting renamedNesting(std::string_view oldKey, const Nesting& nesting, std::string_view newKey);

/// True if `key` is `prefix`, or starts with it and a dot. Everything is under the empty prefix.
bool isUnder(std::string_view key, std::string_view prefix);
std::string joinKey(std::string_view front, std::string_view back);
/// The text after the last dot.
std::string_view lastPart(std::string_view key);
/// `*` crosses dots and `?` is one character. A glob that matches a group selects everything under it.
bool globSelects(std::string_view glob, std::string_view key);

} // namespace wscope
