#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wscope::report {

/// Markup that is already escaped. Plain text gets into a page only through `text`, which escapes it.
struct Html {
    std::string markup;
};

Html text(std::string_view plain);
/// `cssClass` is ours, never a file's.
Html element(std::string_view tag, const Html& content, std::string_view cssClass = {});

class Page {
public:
    Page(std::string_view title, std::string_view subtitle);

    void add(const Html& html) { m_body += html.markup + "\n"; }
    void heading(std::string_view plain) { add(element("h2", text(plain))); }
    void paragraph(std::string_view plain, std::string_view cssClass = {}) { add(element("p", text(plain), cssClass)); }
    /// The first `leftAligned` columns hold text and the rest numbers. `total` counts rows that were left out too.
    void table(std::span<const std::string_view> header, std::size_t leftAligned,
               std::span<const std::vector<Html>> rows, std::size_t total);
    std::string finish() const;

    /// Browsers slow down past this; the JSON output has every row.
    static constexpr std::size_t mostRows = 3000;

private:
    std::string m_title;
    std::string m_body;
};

} // namespace wscope::report
