#pragma once

#include "core/checkpoint/finding.h"

#include <span>

namespace wscope {

namespace checks {
struct Subject;
}

/// How far an audit must go before it can run a check.
enum class Needs : std::uint8_t {
    Opening,    // a reader raises it, or an edit
    Index,      // keys, shapes and plain values
    Statistics, // the scan's figures; it may read a tensor at fault again, to locate the fault
    Reading,    // more than the scan has read
};

struct Check {
    std::string_view id; // stable, in kebab case
    Severity severity = Severity::Note;
    Needs needs = Needs::Index;
    /// Adds findings to the subject, which get this row's id and severity. Null if a reader raises them.
    void (*run)(checks::Subject&) = nullptr;
    /// How the verdict starts when this is the worst finding.
    std::string_view outcome;
    /// The labels of the repairs that its findings may offer.
    std::vector<std::string_view> repairs;
};

/// In the order in which they run. A tensor that one has explained is passed over by the later ones.
std::span<const Check> allChecks();

/// Null if no check has this id.
const Check* findCheck(std::string_view id);

} // namespace wscope
