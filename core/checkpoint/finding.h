#pragma once

#include "core/kernels/dtype.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wscope {

enum class Severity { Note, Warning, Error };

std::string_view nameOf(Severity severity);

struct Repair;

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
    std::shared_ptr<const Repair> repair; // null unless one is sound
    std::vector<std::string> peers;       // the healthy tensors that the keys were held against
};

} // namespace wscope
