#include "ui/compare/difference_metrics.h"

#include "core/base/numbers.h"
#include "ui/base/text.h"

#include <cmath>

namespace wscope::ui {

std::vector<ShownMetric> metricsOf(ShownMetric first, const Difference* difference)
{
    std::vector<ShownMetric> metrics{std::move(first)};
    if (difference == nullptr || difference->count == 0) {
        return metrics;
    }
    const double share = static_cast<double>(difference->changed) / static_cast<double>(difference->count);
    metrics.push_back({"Values changed", toQt(formatShare(share)), Tone::Text,
                       integerText(difference->changed) + " of " + integerText(difference->count)});
    metrics.push_back({"Largest difference", numberText(difference->largestFinite)});
    metrics.push_back({"Relative L2", numberText(difference->relativeL2()), Tone::Text, "‖right − left‖ ÷ ‖left‖"});
    const double cosine = difference->cosine();
    const int digits = cosine > 0.99 ? 7 : 4; // Near 1, the late digits are all that differs.
    metrics.push_back({"Cosine", std::isnan(cosine) ? "–" : numberText(cosine, digits)});
    if (difference->notFinite > 0) {
        metrics.push_back({"NaN or Inf", integerText(difference->notFinite), Tone::Error,
                           "Changed values that are not finite on one side. The other metrics leave them out."});
    }
    return metrics;
}

} // namespace wscope::ui
