#include "ui/compare/changes_tabs.h"

#include "core/service/layer_maps.h"
#include "ui/base/text.h"
#include "ui/compare/changes_view.h"
#include "ui/plots/layer_map_view.h"
#include "ui/widgets/tables/table_view.h"

#include <array>

namespace wscope::ui {
namespace {

Tab<ShownChanges> overviewTab(ChangesView& host)
{
    auto* view = new LayerMapView(service::comparisonMetrics());
    view->setContentsMargins(16, 8, 4, 4);
    QObject::connect(view, &LayerMapView::keyPicked, &host, &ChangesView::keyPicked);
    const auto show = [view](const ShownChanges& shown) {
        const auto mapper = [shown](const LayerMapRequest& request) {
            std::vector<std::uint32_t> pairs;
            std::ranges::transform(shown.tree.keys->entriesOf(shown.node), std::back_inserter(pairs),
                                   &KeyTree::Entry::item);
            return service::layerMap(shown.tree.state->comparison, pairs, request);
        };
        view->setMapper(mapper, shown.isSameGroup);
    };
    return {view, show};
}

Tab<ShownChanges> alignmentTab(ChangesView& host)
{
    auto* model = new ListTableModel({{"Left key"}, {"Right key"}}, &host);
    auto* view = new TableView("Alignment", model, {"model.layers.88.post_attention_layernorm.weight", ""});
    QObject::connect(view, &TableView::rowActivated, &host, &ChangesView::pickEntry);
    const auto show = [model](const ShownChanges& shown) {
        if (shown.isSameGroup) {
            return;
        }
        model->setRows(shown.tree.keys->entriesOf(shown.node).size(), [shown](std::size_t position) {
            const Comparison& comparison = shown.tree.state->comparison;
            const std::uint32_t pair = shown.tree.keys->entriesOf(shown.node)[position].item;
            return std::vector{matchText(comparison.leftOf(pair)), matchText(comparison.rightOf(pair))};
        });
    };
    return {view, show};
}

ListTableModel::Text valueText(const std::optional<Value>& value)
{
    return value ? ListTableModel::Text{oneLine(value->display())} : ListTableModel::Text{"absent", Tone::Muted};
}

Tab<ShownChanges> metadataTab(ChangesView& host)
{
    auto* model = new ListTableModel({{"Key"}, {"Left"}, {"Right"}}, &host);
    const QString widest(22, '0');
    auto* view = new TableView("Changed metadata", model, {"", widest, widest});
    const auto show = [&host, model, view](const ShownChanges& shown) {
        if (shown.isSameGroup) {
            return;
        }
        const auto& changes = shown.tree.state->valueChanges;
        host.tabs().setTabText(host.tabs().indexOf(view), QString("Metadata (%1)").arg(changes->size()));
        model->setRows(changes->size(), [changes](std::size_t position) {
            const ValueChange& change = (*changes)[position];
            return std::vector<ListTableModel::Text>{
                {oneLine(change.key)}, valueText(change.left), valueText(change.right)};
        });
    };
    return {view, show};
}

constexpr auto tabs = std::to_array<TabKind<ShownChanges, ChangesView>>({
    {"Overview", overviewTab},
    {"Alignment", alignmentTab},
    {"Metadata", metadataTab},
});

} // namespace

std::span<const TabKind<ShownChanges, ChangesView>> changesTabs()
{
    return tabs;
}

} // namespace wscope::ui
