#pragma once

#include "core/base/value.h"
#include "core/tensor/shape.h"

#include <functional>

namespace wscope::safetensors {

constexpr std::string_view metadataKey = "__metadata__";

struct HeaderEntry {
    std::string name;
    std::string dtype;
    Shape shape;
    Shape offsets; // begin and end, from the start of the data
};

/// Calls `onEntry` for each tensor in a header's JSON, and returns its `__metadata__`. Headers reach 100 MB, so this
/// builds no tree.
Value scanHeader(std::string_view json, const std::string& where, const std::function<void(HeaderEntry&)>& onEntry);

/// DType::Unknown for a name that is newer than we are.
DType dtypeNamed(std::string_view name);
/// Nothing for a dtype that the format lacks.
std::optional<std::string_view> headerNameOf(DType dtype);

} // namespace wscope::safetensors
