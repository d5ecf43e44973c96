#include "core/base/python_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string>

namespace wscope {

PythonPattern::PythonPattern(std::string_view expression)
{
    int fault = 0;
    PCRE2_SIZE place = 0;
    const std::string text(expression);
    m_code.reset(
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.c_str()), text.size(), PCRE2_ANCHORED, &fault, &place, nullptr),
        pcre2_code_free);
}

std::optional<bool> PythonPattern::matchesStartOf(std::string_view text) const
{
    constexpr std::uint32_t mostSteps = 100'000;
    if (!m_code) {
        return std::nullopt;
    }
    const std::shared_ptr<pcre2_match_data> data(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const std::shared_ptr<pcre2_match_context> limits(pcre2_match_context_create(nullptr), pcre2_match_context_free);
    pcre2_set_match_limit(limits.get(), mostSteps);
    const int result = pcre2_match(m_code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                                   data.get(), limits.get());
    return result >= PCRE2_ERROR_NOMATCH ? std::optional(result != PCRE2_ERROR_NOMATCH) : std::nullopt;
}

} // namespace wscope
