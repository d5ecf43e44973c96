#pragma once

#include "core/kernels/dtype.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

enum class Severity { Note, Warning, Error };

std::string_view nameOf(Severity severity);

/// Something that a user should know about a checkpoint. The texts are whole sentences.
struct Finding {
    std::string check; // a stable name in kebab case, listed in docs/audit.md
    Severity severity = Severity::Note;
    std::vector<std::string> keys;
    std::string message; // what, and where
    std::string why;
    std::string remedy;
    std::optional<std::uint64_t> element; // a row-major position in the values of the first key
    std::optional<DType> dtype;           // that the remedy would cast the keys to
};

} // namespace wscope
