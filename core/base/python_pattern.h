#pragma once

#include <memory>
#include <optional>
#include <string_view>

struct pcre2_real_code_8; // NOLINT(readability-identifier-naming): PCRE2's name.

namespace wscope {

/// A regular expression from a config that was written for Python's re.match. RE2 lacks the lookaheads that such
/// patterns often have.
class PythonPattern {
public:
    explicit PythonPattern(std::string_view expression);

    /// Whether it matches at the start. Nothing if the expression is invalid, or would take too long to decide.
    std::optional<bool> matchesStartOf(std::string_view text) const;

private:
    std::shared_ptr<pcre2_real_code_8> m_code;
};

} // namespace wscope
