#include "ui/compare/difference_figures.h"

#include "core/base/numbers.h"
#include "ui/support/text.h"

#include <cmath>

namespace wscope::ui {

std::vector<ShownFigure> figuresOf(ShownFigure first, const Difference* difference)
{
    std::vector<ShownFigure> figures{std::move(first)};
    if (difference == nullptr || difference->count == 0) {
        return figures;
    }
    const double share = static_cast<double>(difference->changed) / static_cast<double>(difference->count);
    figures.push_back({"Values changed", toQt(formatShare(share)), Tone::Text,
                       integerText(difference->changed) + " of " + integerText(difference->count)});
    figures.push_back({"Largest difference", numberText(difference->largestFinite)});
    figures.push_back({"Relative L2", numberText(difference->relativeL2()), Tone::Text, "‖right − left‖ ÷ ‖left‖"});
    const double cosine = difference->cosine();
    const int digits = cosine > 0.99 ? 7 : 4; // Near 1, the late digits are all that differs.
    figures.push_back({"Cosine", std::isnan(cosine) ? "–" : numberText(cosine, digits)});
    if (difference->notFinite > 0) {
        figures.push_back({"NaN or Inf", integerText(difference->notFinite), Tone::Error,
                           "Changed values that are not finite on one side. The other figures leave them out."});
    }
    return figures;
}

} // namespace wscope::ui
