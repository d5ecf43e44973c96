#pragma once

#include "core/base/value.h"

#include <string>
#include <string_view>

namespace wscope {

/// Reads JSON as people and Python write it: with a byte-order mark, in UTF-16, with comments, NaN or Infinity.
/// `where` names the file in an error.
Value parseJson(std::string_view text, const std::string& where);

enum class JsonStyle {
    Strict, // one line; a number that is not finite becomes null
    Python, // indented by two, with NaN and Infinity, as a config.json is
};

std::string toJson(const Value& value, JsonStyle style = JsonStyle::Strict);

/// The parts, for output too large to build as a Value first.
void appendJson(std::string& out, const Value& value);
void appendJsonText(std::string& out, std::string_view text);
void appendJsonNumber(std::string& out, double number);

/// The length of the comment that `text` starts with, or 0.
std::size_t jsonCommentLength(std::string_view text);

} // namespace wscope
