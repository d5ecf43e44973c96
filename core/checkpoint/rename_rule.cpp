#include "core/checkpoint/rename_rule.h"

#include "core/base/error.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace wscope {

RenameRule::RenameRule(std::string text) : m_text(std::move(text))
{
    const auto refuse = [&](const std::string& cause) {
        throw Error(ErrorKind::Invalid, fmt::format("rename rule '{}'", m_text), cause,
                    R"(write REGEX=>REPLACEMENT, such as ^h\.(\d+)=>layers.\1)");
    };
    const std::size_t arrow = m_text.find("=>");
    if (arrow == std::string::npos) {
        refuse("it has no '=>'");
    }
    m_replacement = m_text.substr(arrow + 2);
    m_pattern = std::make_shared<const re2::RE2>(m_text.substr(0, arrow), re2::RE2::Quiet);
    if (!m_pattern->ok()) {
        refuse(m_pattern->error());
    }
    if (std::string fault; !m_pattern->CheckRewriteString(m_replacement, &fault)) {
        refuse(fault);
    }
}

std::string RenameRule::apply(std::string key) const
{
    re2::RE2::GlobalReplace(&key, *m_pattern, m_replacement);
    return key;
}

std::string applyRules(std::span<const RenameRule> rules, std::string key)
{
    for (const RenameRule& rule : rules) {
        key = rule.apply(std::move(key));
    }
    return key;
}

} // namespace wscope
