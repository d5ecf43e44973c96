#include "ui/compare/pair_tabs.h"

#include "core/service/parts.h"
#include "ui/base/text.h"
#include "ui/checkpoint/tensor/heat_map_view.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/checkpoint/tensor/spectrum_view.h"
#include "ui/checkpoint/tensor/values_view.h"
#include "ui/compare/pair_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/ranking_table.h"

#include <array>

namespace wscope::ui {
namespace {

bool areComparable(const PairValues& pair)
{
    return pair.difference.has_value();
}

std::vector<Series> sidesOf(const PairValues& pair)
{
    std::vector<Series> sides;
    if (pair.left) {
        sides.push_back({"left", *pair.left});
    }
    if (pair.right) {
        sides.push_back({"right", *pair.right});
    }
    return sides;
}

Tab<PairValues> histogramsTab(PairView&)
{
    auto* both = new HistogramView(HistogramView::Style::Brief);
    auto* differences = new HistogramView(HistogramView::Style::Brief);
    auto* widget = new QWidget;
    QVBoxLayout* stacked = column(widget);
    stacked->addWidget(both, 1);
    stacked->addWidget(differences, 1);
    const auto show = [both, differences](const PairValues& pair) {
        both->setSeries(sidesOf(pair));
        std::vector<Series> series;
        if (areComparable(pair)) {
            series.push_back({"difference", *pair.difference});
        }
        differences->setSeries(series, "right − left");
        differences->setVisible(areComparable(pair));
    };
    return {widget, show};
}

Tab<PairValues> heatMapsTab(PairView& host)
{
    auto* view = new HeatMapView({"Left", "Right", "Right − left"});
    QObject::connect(view, &HeatMapView::elementPicked, &host, &PairView::elementWanted);
    const auto show = [view](const PairValues& pair) {
        std::vector<Series> series;
        if (areComparable(pair)) {
            series = sidesOf(pair);
            series.push_back({"difference", *pair.difference});
        }
        view->setSeries(series, pair.parts);
    };
    return {view, show};
}

Tab<PairValues> partsTab(PairView&)
{
    using enum RankingTable::Content;
    auto* view = new RankingTable(
        "Parts", {{"Part", Text, ""}, {"Index", Index, "888888"}, {"Relative L2"}, {"L2"}, {"Max abs"}, {"Cosine"}}, 2);
    const auto show = [view](const PairValues& pair) {
        const RankingTable::Source source = [pair](const Job& job) { return service::partsOfPair(pair, job); };
        view->setSource(pair.parts ? source : nullptr);
    };
    return {view, show};
}

bool areMatrices(const PairValues& pair)
{
    return areComparable(pair) && hasSpectrum(pair.difference->shape());
}

Tab<PairValues> spectrumTab(PairView&)
{
    auto* view = new SpectrumView("the change");
    const auto show = [view](const PairValues& pair) {
        std::vector<Series> series;
        if (areMatrices(pair)) {
            series = sidesOf(pair);
            series.push_back({"right − left", *pair.difference});
        }
        view->setSeries(series, oneLine(pair.key));
    };
    return {view, show};
}

Tab<PairValues> valuesTab(PairView& host)
{
    auto* view = new ValuesView({"Left", "Right"});
    QObject::connect(&host, &PairView::elementWanted, view, [&host, view](std::uint64_t element) {
        host.tabs().setCurrentWidget(view);
        view->goTo(element);
    });
    return {view, [view](const PairValues& pair) {
                view->setSeries(areComparable(pair) ? sidesOf(pair) : std::vector<Series>(), pair.difference);
            }};
}

constexpr auto tabs = std::to_array<TabKind<PairValues, PairView>>({
    {"Histograms", histogramsTab},
    {"Heat maps", heatMapsTab, areComparable},
    {"Values", valuesTab, areComparable},
    {"Parts", partsTab, [](const PairValues& pair) { return pair.parts.has_value(); }},
    {"Spectrum", spectrumTab, areMatrices},
});

} // namespace

std::span<const TabKind<PairValues, PairView>> pairTabs()
{
    return tabs;
}

} // namespace wscope::ui
