#include "core/service/ranking.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wscope::service {

std::vector<std::size_t> orderOf(const Ranking& ranking, std::size_t column, bool descending)
{
    const auto isBefore = [&](const Ranking::Row& a, const Ranking::Row& b) {
        if (column < a.texts.size()) {
            return descending ? naturalLess(b.texts[column], a.texts[column])
                              : naturalLess(a.texts[column], b.texts[column]);
        }
        const auto placeOf = [&](const Ranking::Row& row) {
            const std::optional<double> number = row.numbers[column - row.texts.size()];
            const double value = std::isnan(number.value_or(0)) ? HUGE_VAL : number.value_or(0);
            return std::pair(!number, descending ? -value : value);
        };
        return placeOf(a) < placeOf(b);
    };
    std::vector<std::size_t> order(ranking.rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, isBefore,
                             [&](std::size_t row) -> const Ranking::Row& { return ranking.rows[row]; });
    return order;
}

} // namespace wscope::service
