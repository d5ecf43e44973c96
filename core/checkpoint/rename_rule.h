#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
} // namespace re2

namespace wscope {

/// "REGEX=>REPLACEMENT", with \1 for groups. Every match in a key is replaced.
class RenameRule {
public:
    /// Throws ErrorKind::Invalid, saying what is wrong with the text.
    explicit RenameRule(std::string text);

    const std::string& text() const { return m_text; }
    std::string apply(std::string key) const;

private:
    std::string m_text;
    std::string m_replacement;
    std::shared_ptr<const re2::RE2> m_pattern;
};

std::string applyRules(std::span<const RenameRule> rules, std::string key);

} // namespace wscope
