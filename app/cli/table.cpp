#include "app/cli/table.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace wscope::cli {
namespace {

std::size_t widthOf(std::string_view cell)
{
    return static_cast<std::size_t>(std::ranges::count_if(cell, [](char c) { return (c & 0xC0) != 0x80; }));
}

} // namespace

Table::Table(const std::vector<std::string>& titles) : m_widths(titles.size())
{
    std::vector<std::string> header;
    for (const std::string& title : titles) {
        m_rightAligned.push_back(title.starts_with('>'));
        header.push_back(title.substr(m_rightAligned.back() ? 1 : 0));
    }
    add(header);
}

void Table::add(const std::vector<std::string>& cells)
{
    // One very long key must not push every other row's figures out of sight.
    constexpr std::size_t widest = 100;
    std::string& row = m_rows.emplace_back();
    for (std::size_t column = 0; column < cells.size(); ++column) {
        const std::string cell = printable(cells[column]);
        m_widths[column] = std::max(m_widths[column], std::min(widthOf(cell), widest));
        row += (column == 0 ? "" : "\t") + cell;
    }
}

std::string Table::text() const
{
    std::string text;
    for (const std::string& row : m_rows) {
        const std::vector<std::string_view> cells = split(row, '\t');
        for (std::size_t column = 0; column < cells.size(); ++column) {
            const std::size_t padding = m_widths[column] - std::min(m_widths[column], widthOf(cells[column]));
            text.append(m_rightAligned[column] ? padding : 0, ' ').append(cells[column]);
            text.append((m_rightAligned[column] ? 0 : padding) + 2, ' ');
        }
        text.erase(text.find_last_not_of(' ') + 1).append("\n");
    }
    return text;
}

std::string figure(double value, int digits)
{
    return std::isnan(value) ? "-" : formatNumber(value, digits);
}

} // namespace wscope::cli
