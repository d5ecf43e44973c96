#pragma once

#include "core/tensor/shape.h"

#include <string>
#include <variant>

namespace wscope {

/// What can be done about a finding. Each acts on the finding's keys unless it names its own, and repairFor turns it
/// into an edit. The labels are those of docs/audit.md.
namespace repairs {

struct ReplaceNotFinite {
    static constexpr std::string_view label = "replace with 0";
};

struct ClampAtZero {
    static constexpr std::string_view label = "clamp at 0";
};

struct SetElement {
    static constexpr std::string_view label = "set the value";
    std::string number;
};

struct Cast {
    static constexpr std::string_view label = "cast";
    DType dtype = DType::Unknown;
};

struct Transpose {
    static constexpr std::string_view label = "transpose";
};

struct Reshape {
    static constexpr std::string_view label = "reshape";
    Shape shape;
};

struct SetConfig {
    static constexpr std::string_view label = "correct the config";
    std::string key;
    std::string text;
};

struct StripPrefix {
    static constexpr std::string_view label = "strip the prefix";
    std::string prefix; // empty for the names of wrappers, wherever they stand
};

struct RenumberLayers {
    static constexpr std::string_view label = "renumber the layers";
    std::string stack;
    std::vector<std::uint64_t> layers; // those that are there
};

/// The user must say from which; see repairFrom.
struct TakeFromCheckpoint {
    static constexpr std::string_view label = "take from another checkpoint";
};

} // namespace repairs

struct Repair {
    std::variant<repairs::ReplaceNotFinite, repairs::ClampAtZero, repairs::SetElement, repairs::Cast,
                 repairs::Transpose, repairs::Reshape, repairs::SetConfig, repairs::StripPrefix,
                 repairs::RenumberLayers, repairs::TakeFromCheckpoint>
        action;
};

} // namespace wscope
