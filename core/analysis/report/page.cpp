#include "core/analysis/report/page.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace wscope::report {
namespace {

constexpr std::string_view style = R"(
:root{color-scheme:light dark;--ink:#1c2330;--soft:#5b6575;--line:#d9dde4;--paper:#fff;--a:#2f6fd0;--b:#d9730d}
@media(prefers-color-scheme:dark){:root{--ink:#e3e7ee;--soft:#9aa4b4;--line:#38404d;--paper:#181c23;--a:#6ea5f5;--b:#f2a04d}}
body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:1180px;margin:2em auto;padding:0 1.5em}
h1{margin-bottom:0}h2{margin-top:1.8em}h3,p{margin:.35em 0;overflow-wrap:anywhere}h3{font-size:1em}
.soft{color:var(--soft)}.lead{font-size:1.15em;margin:1em 0}
table{border-collapse:collapse;width:100%;font-size:13px}
td,th{padding:2px 8px;border-bottom:1px solid var(--line);text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}
.l{text-align:left}td.l:first-child,.wrap{white-space:normal;overflow-wrap:anywhere}
section{border:1px solid var(--line);border-left-width:5px;border-radius:6px;padding:.5em 1em;margin:.8em 0}
.error{border-left-color:#d03b3b}.warning{border-left-color:#d9a00d}.note{border-left-color:var(--a)}
svg{vertical-align:middle;max-width:100%}svg text{fill:var(--soft);font-size:11px}
.a{fill:var(--a)}.b{fill:var(--b)}.thin{fill-opacity:.55}.axis{stroke:var(--soft);fill:none}
)";

} // namespace

Html text(std::string_view plain)
{
    return {escapeHtml(printable(plain))};
}

Html element(std::string_view tag, const Html& content, std::string_view cssClass)
{
    return {fmt::format("<{0}{1}>{2}</{0}>", tag, cssClass.empty() ? "" : fmt::format(" class=\"{}\"", cssClass),
                        content.markup)};
}

Page::Page(std::string_view title, std::string_view subtitle) : m_title(text(title).markup)
{
    add(element("h1", text(title)));
    paragraph(subtitle, "soft");
}

void Page::table(std::span<const std::string_view> header, std::size_t leftAligned,
                 std::span<const std::vector<Html>> rows, std::size_t total)
{
    m_body += "<table><tr>";
    for (std::size_t column = 0; column < header.size(); ++column) {
        m_body += element("th", text(header[column]), column < leftAligned ? "l" : "").markup;
    }
    for (const std::vector<Html>& row : rows) {
        m_body += "</tr>\n<tr>";
        for (std::size_t column = 0; column < row.size(); ++column) {
            m_body += element("td", row[column], column < leftAligned ? "l" : "").markup;
        }
    }
    m_body += "</tr></table>\n";
    if (total > rows.size()) {
        paragraph(
            fmt::format("{} not shown; wscope's JSON output has them all.", countOf(total - rows.size(), "more row")),
            "soft");
    }
}

std::string Page::finish() const
{
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title><style>{}</style></head><body>
{}<p class="soft">Made by Weightscope {}.</p></body></html>
)",
                       m_title, style, m_body, WEIGHTSCOPE_VERSION);
}

} // namespace wscope::report
