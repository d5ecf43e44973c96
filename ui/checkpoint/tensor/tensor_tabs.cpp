#include "ui/checkpoint/tensor/tensor_tabs.h"

#include "core/service/parts.h"
#include "core/service/quantization.h"
#include "ui/base/text.h"
#include "ui/checkpoint/tensor/heat_map_view.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/checkpoint/tensor/optimizer_view.h"
#include "ui/checkpoint/tensor/quantization_view.h"
#include "ui/checkpoint/tensor/spectrum_view.h"
#include "ui/checkpoint/tensor/storage_view.h"
#include "ui/checkpoint/tensor/tensor_view.h"
#include "ui/checkpoint/tensor/values_view.h"
#include "ui/widgets/tables/ranking_table.h"

#include <array>

namespace wscope::ui {
namespace {

Tab<ShownTensor> histogramTab(TensorView&)
{
    auto* view = new HistogramView(HistogramView::Style::Full);
    return {view, [view](const ShownTensor& shown) { view->setSeries(shown.series); }};
}

Tab<ShownTensor> heatMapTab(TensorView& host)
{
    auto* view = new HeatMapView;
    QObject::connect(view, &HeatMapView::elementPicked, &host, &TensorView::showElement);
    return {view, [view](const ShownTensor& shown) {
                view->setSeries(shown.series, service::partLayoutOf(*shown.snapshot, shown.position));
            }};
}

bool hasParts(const ShownTensor& shown)
{
    return service::partLayoutOf(*shown.snapshot, shown.position).has_value();
}

Tab<ShownTensor> partsTab(TensorView&)
{
    using enum RankingTable::Content;
    auto* view = new RankingTable(
        "Parts",
        {{"Part", Text, ""}, {"Index", Index, "888888"}, {"L2 norm"}, {"Std"}, {"Mean"}, {"Max abs"}, {"Zero share"}},
        2);
    const auto show = [view](const ShownTensor& shown) {
        const RankingTable::Source source = [snapshot = shown.snapshot, position = shown.position](const Job& job) {
            return service::partsOfTensor(*snapshot, position, job);
        };
        view->setSource(hasParts(shown) ? source : nullptr);
    };
    return {view, show};
}

bool isMatrix(const ShownTensor& shown)
{
    return !shown.series.empty() && hasSpectrum(shown.series.front().values.shape());
}

Tab<ShownTensor> spectrumTab(TensorView&)
{
    auto* view = new SpectrumView("the matrix");
    return {view, [view](const ShownTensor& shown) {
                view->setSeries(shown.series, oneLine(shown.snapshot->keyOf(shown.position)));
            }};
}

Tab<ShownTensor> valuesTab(TensorView& host)
{
    auto* view = new ValuesView;
    QObject::connect(view, &ValuesView::fillRequested, &host, &TensorView::fill);
    QObject::connect(&host, &TensorView::elementWanted, view, [&host, view](std::uint64_t element) {
        host.tabs().setCurrentWidget(view);
        view->goTo(element);
    });
    return {view, [view](const ShownTensor& shown) { view->setSeries(shown.series); }};
}

Tab<ShownTensor> optimizerTab(TensorView& host)
{
    auto* view = new OptimizerView;
    QObject::connect(view, &OptimizerView::keyPicked, &host, &TensorView::keyPicked);
    return {view, [view](const ShownTensor& shown) { view->setTensor(shown.snapshot, shown.position); }};
}

bool belongsToParameter(const ShownTensor& shown)
{
    return shown.snapshot->links.parameterOf[shown.position].has_value();
}

Tab<ShownTensor> quantizationTab(TensorView&)
{
    auto* view = new QuantizationView;
    return {view, [view](const ShownTensor& shown) { view->setTensor(shown.tensor()); }};
}

Tab<ShownTensor> storageTab(TensorView&)
{
    auto* view = new StorageView;
    return {view, [view](const ShownTensor& shown) {
                view->setTensor(shown.tensor(), shown.snapshot->edited[shown.position]);
            }};
}

constexpr auto tabs = std::to_array<TabKind<ShownTensor, TensorView>>({
    {"Histogram", histogramTab},
    {"Heat map", heatMapTab},
    {"Values", valuesTab},
    {"Parts", partsTab, hasParts},
    {"Spectrum", spectrumTab, isMatrix},
    {"Quantization", quantizationTab, [](const ShownTensor& shown) { return service::hasCodes(shown.tensor()); }},
    {"Optimizer", optimizerTab, belongsToParameter},
    {"Storage", storageTab},
});

} // namespace

std::span<const TabKind<ShownTensor, TensorView>> tensorTabs()
{
    return tabs;
}

} // namespace wscope::ui
