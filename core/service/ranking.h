#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wscope {

/// A table to be sorted by any of its columns, of which the texts come before the numbers.
struct Ranking {
    struct Row {
        std::string key; // of the tensor that the row leads to, if any
        std::vector<std::string> texts;
        std::vector<std::optional<double>> numbers;
    };

    std::vector<Row> rows;
};

namespace service {

/// The positions of the rows in sorted order. A NaN is the largest number, and a row with none always comes last.
std::vector<std::size_t> orderOf(const Ranking& ranking, std::size_t column, bool descending);

} // namespace service
} // namespace wscope
