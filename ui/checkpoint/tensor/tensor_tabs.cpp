#include "ui/checkpoint/tensor/tensor_tabs.h"

#include "core/service/quantization.h"
#include "ui/checkpoint/tensor/heat_map_view.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/checkpoint/tensor/optimizer_view.h"
#include "ui/checkpoint/tensor/quantization_view.h"
#include "ui/checkpoint/tensor/storage_view.h"
#include "ui/checkpoint/tensor/tensor_view.h"
#include "ui/checkpoint/tensor/values_view.h"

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
    return {view, [view](const ShownTensor& shown) { view->setSeries(shown.series); }};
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
