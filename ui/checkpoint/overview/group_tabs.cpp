#include "ui/checkpoint/overview/group_tabs.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/checkpoint/overview/files_view.h"
#include "ui/checkpoint/overview/group_view.h"
#include "ui/checkpoint/overview/metadata_view.h"
#include "ui/checkpoint/overview/overview_view.h"
#include "ui/checkpoint/overview/tensor_table.h"
#include "ui/checkpoint/tensor/histogram_view.h"

#include <array>

namespace wscope::ui {
namespace {

Tab<ShownGroup> overviewTab(GroupView& host)
{
    auto* view = new OverviewView(host.document());
    QObject::connect(view, &OverviewView::keyPicked, &host,
                     [&host](const std::string& key) { emit host.keysPicked({key}); });
    QObject::connect(view, &OverviewView::findingPicked, &host, &GroupView::findingPicked);
    return {view, [view](const ShownGroup& shown) { view->setScope(shown.scope); }};
}

/// The tensors to overlay, if rows were chosen one by one and there are colours enough to tell them apart.
std::vector<Series> overlaidSeries(const Scope& scope)
{
    std::vector<Series> series;
    if (scope.nodes.size() > theme().series.size()) {
        return series;
    }
    for (const KeyTree::NodeId node : scope.nodes) {
        const auto position = Scope{scope.snapshot, scope.tree, {node}}.tensor();
        if (const auto values = position ? service::valuesOf(scope.snapshot->tensor(*position)) : std::nullopt) {
            series.push_back({oneLine(scope.snapshot->keyOf(*position)), *values});
        }
    }
    return series;
}

Tab<ShownGroup> histogramsTab(GroupView&)
{
    auto* view = new HistogramView(HistogramView::Style::Brief);
    return {view, [view](const ShownGroup& shown) { view->setSeries(overlaidSeries(shown.scope)); }};
}

Tab<ShownGroup> tensorsTab(GroupView& host)
{
    auto* view = new TensorTable(host.document());
    QObject::connect(view, &TensorTable::keysPicked, &host, [&host](const std::vector<std::string>& keys) {
        emit host.keysPicked(keys);
        if (keys.size() > 1) {
            host.tabs().choose("histograms");
        }
    });
    return {view, [view](const ShownGroup& shown) { view->setScope(shown.scope); }};
}

Tab<ShownGroup> metadataTab(GroupView& host)
{
    auto* view = new MetadataView(host.document());
    return {view, [view](const ShownGroup& shown) { view->setScope(shown.scope); }};
}

Tab<ShownGroup> filesTab(GroupView&)
{
    auto* view = new FilesView;
    return {view, [view](const ShownGroup& shown) { view->setCheckpoint(shown.scope.snapshot->checkpoint); }};
}

bool isOneGroupOfTensors(const ShownGroup& shown)
{
    return shown.scope.isWhole() || (shown.totals.tensors > 0 && shown.scope.group());
}

constexpr auto tabs = std::to_array<TabKind<ShownGroup, GroupView>>({
    {"Overview", overviewTab, isOneGroupOfTensors},
    {"Histograms", histogramsTab, [](const ShownGroup& shown) { return !overlaidSeries(shown.scope).empty(); }},
    {"Tensors", tensorsTab, [](const ShownGroup& shown) { return shown.totals.tensors > 0; }},
    {"Metadata", metadataTab, [](const ShownGroup& shown) { return shown.scope.isWhole() || shown.totals.values > 0; }},
    {"Files", filesTab, [](const ShownGroup& shown) { return shown.scope.isWhole(); }},
});

} // namespace

std::span<const TabKind<ShownGroup, GroupView>> groupTabs()
{
    return tabs;
}

} // namespace wscope::ui
