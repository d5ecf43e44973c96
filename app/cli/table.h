#pragma once

#include <string>
#include <vector>

namespace wscope::cli {

/// Aligned columns. Cells are made printable.
class Table {
public:
    /// A title that starts with ">" is of a right-aligned column.
    explicit Table(const std::vector<std::string>& titles);

    /// A row may have fewer cells than there are columns.
    void add(const std::vector<std::string>& cells);
    bool isEmpty() const { return m_rows.size() == 1; }
    std::string text() const;

private:
    std::vector<bool> m_rightAligned;
    std::vector<std::size_t> m_widths;
    std::vector<std::string> m_rows; // cells joined by tabs, which a printable cell cannot hold
};

/// Rounded, or a dash if it is undefined.
std::string figure(double value, int digits = 4);

} // namespace wscope::cli
