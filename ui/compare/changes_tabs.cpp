#include "ui/compare/changes_tabs.h"

#include "core/service/layer_maps.h"
#include "core/service/parts.h"
#include "ui/base/text.h"
#include "ui/compare/changes_view.h"
#include "ui/compare/depth_view.h"
#include "ui/plots/layer_map_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/ranking_table.h"
#include "ui/widgets/tables/table_view.h"

#include <array>

#include <QVBoxLayout>

namespace wscope::ui {
namespace {

std::vector<std::uint32_t> pairsOf(const ShownChanges& shown)
{
    std::vector<std::uint32_t> pairs;
    std::ranges::transform(shown.tree.keys->entriesOf(shown.node), std::back_inserter(pairs), &KeyTree::Entry::item);
    return pairs;
}

LayerMapView::Mapper mapperOf(const ShownChanges& shown)
{
    return [shown](const LayerMapRequest& request, const Job& job) {
        return service::layerMap(shown.tree.state->comparison, pairsOf(shown), request, job);
    };
}

Tab<ShownChanges> overviewTab(ChangesView& host)
{
    auto* view = new LayerMapView(service::comparisonMetrics());
    view->setContentsMargins(16, 8, 4, 4);
    QObject::connect(view, &LayerMapView::keyPicked, &host, &ChangesView::keyPicked);
    return {view, [view](const ShownChanges& shown) { view->setMapper(mapperOf(shown), shown.isSameGroup); }};
}

Tab<ShownChanges> tensorsTab(ChangesView& host)
{
    auto* view = new RankingTable(
        "Changes", {{"Key", RankingTable::Content::Text, ""}, {"Relative L2"}, {"L2"}, {"Max abs"}, {"Cosine"}}, 1);
    QObject::connect(view, &RankingTable::keyPicked, &host, &ChangesView::keyPicked);
    const auto show = [view](const ShownChanges& shown) {
        view->setSource(
            [shown](const Job&) { return service::changesOfPairs(shown.tree.state->comparison, pairsOf(shown)); },
            shown.isSameGroup);
    };
    return {view, show};
}

Tab<ShownChanges> depthTab(ChangesView&)
{
    auto* view = new DepthView;
    return {view, [view](const ShownChanges& shown) { view->setMapper(mapperOf(shown), shown.isSameGroup); }};
}

Tab<ShownChanges> partsTab(ChangesView& host)
{
    using enum RankingTable::Content;
    auto* widget = new QWidget;
    QLabel* note = paragraph({}, Tone::Muted);
    note->setContentsMargins(16, 10, 16, 0);
    note->setAlignment(Qt::AlignTop);
    QVBoxLayout* layout = column(widget);
    layout->addWidget(note);
    std::vector<RankingTable*> tables; // by PartKind
    for (const QString kind : {"heads", "experts", "tokens"}) {
        const QString name = "Most changed " + kind;
        tables.push_back(new RankingTable(
            name,
            {{name, Text, "Most changed experts"}, {"Key", Text, ""}, {"Index", Index, "888888"}, {"Relative L2"}}, 3));
        layout->addWidget(tables.back(), 1);
        QObject::connect(tables.back(), &RankingTable::keyPicked, &host, &ChangesView::keyPicked);
    }
    const auto show = [note, tables](const ShownChanges& shown) {
        const ComparisonStatePtr& state = shown.tree.state;
        note->setText(
            state->conclusions
                ? "No head, expert or token row is known to have changed. Heads need a config beside the weights."
                : "The parts are ranked once two local checkpoints are compared. Each tensor also has a tab of its own "
                  "parts.");
        note->show();
        for (std::size_t kind = 0; kind < tables.size(); ++kind) {
            const bool hasAny = state->conclusions && !state->conclusions->leading[kind].empty();
            const RankingTable::Source source = [state, kind](const Job&) {
                return service::leadingParts(*state, static_cast<PartKind>(kind));
            };
            tables[kind]->setSource(hasAny ? source : nullptr);
            tables[kind]->setVisible(hasAny);
            note->setHidden(note->isHidden() || hasAny);
        }
    };
    return {widget, show};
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
    {"Tensors", tensorsTab},
    {"By depth", depthTab},
    {"Parts", partsTab, [](const ShownChanges& shown) { return shown.node == KeyTree::root; }},
    {"Alignment", alignmentTab},
    {"Metadata", metadataTab},
});

} // namespace

std::span<const TabKind<ShownChanges, ChangesView>> changesTabs()
{
    return tabs;
}

} // namespace wscope::ui
