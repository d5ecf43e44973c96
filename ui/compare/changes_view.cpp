#include "ui/compare/changes_view.h"

#include "ui/base/text.h"
#include "ui/compare/difference_metrics.h"
#include "ui/plots/layer_map_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"
#include "ui/widgets/view_tabs.h"

namespace wscope::ui {
namespace {

enum Metric { RelativeL2, LargestDifference, ShareChanged };
enum Tab { LayersTab, AlignmentTab, MetadataTab };

std::optional<double> metricOf(const Difference* difference, int metric)
{
    if (difference == nullptr || difference->count == 0) {
        return std::nullopt;
    }
    if (metric == ShareChanged) {
        return static_cast<double>(difference->changed) / static_cast<double>(difference->count);
    }
    return metric == LargestDifference || difference->notFinite > 0 ? difference->maxAbs() : difference->relativeL2();
}

ListTableModel::Text valueText(const std::optional<Value>& value)
{
    return value ? ListTableModel::Text{oneLine(value->display())} : ListTableModel::Text{"absent", Tone::Muted};
}

} // namespace

ChangesView::ChangesView(QWidget* parent)
    : QWidget(parent), m_title(new ElidedLabel), m_notes(paragraph({}, Tone::Muted)), m_metrics(new MetricStrip),
      m_tabs(new ViewTabs), m_layers(new LayerMapView({"Relative L2", "Largest difference", "Share changed"})),
      m_pairs(new ListTableModel({{"Left key"}, {"Right key"}}, this)),
      m_values(new ListTableModel({{"Key"}, {"Left"}, {"Right"}}, this))
{
    auto* pairs = new TableView("Alignment", m_pairs, {"model.layers.88.post_attention_layernorm.weight", ""});
    const QString value(22, '0');
    m_layers->setContentsMargins(16, 8, 4, 4);
    m_tabs->insertTab(LayersTab, m_layers, "Overview");
    m_tabs->insertTab(AlignmentTab, pairs, "Alignment");
    m_tabs->insertTab(MetadataTab, new TableView("Changed metadata", m_values, {"", value, value}), "Metadata");
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_notes));
    layout->addLayout(row({m_metrics}, {16, 4, 16, 8}));
    layout->addWidget(m_tabs, 1);
    connect(m_layers, &LayerMapView::keyPicked, this, &ChangesView::keyPicked);
    connect(pairs, &TableView::rowActivated, this,
            [this](int row) { emit keyPicked(std::string(m_tree->entriesOf(m_node)[row].key)); });
}

void ChangesView::setGroup(const ComparisonTree& tree, KeyTree::NodeId node)
{
    const bool same = tree.keys == m_tree && node == m_node;
    m_tree = tree.keys;
    m_node = node;
    const Changes& changes = (*tree.changes)[node];
    const ShownMetric differing{"Tensors that differ",
                                integerText(changes.differing) + " of " + integerText(changes.pairs),
                                changes.differing > 0 ? Tone::Warning
                                : changes.pending     ? Tone::Muted
                                                      : Tone::Good};
    m_metrics->setMetrics(metricsOf(differing, &changes.difference));
    const auto entries = [tree, node](int metric) {
        std::vector<LayerMapView::Entry> found;
        for (const KeyTree::Entry& entry : tree.keys->entriesOf(node)) {
            const Comparison& comparison = tree.state->comparison;
            const Tensor* left = comparison.leftOf(entry.item);
            if (left != nullptr && comparison.rightOf(entry.item) != nullptr && left->elements() > 1) {
                found.push_back({entry.key, metricOf(comparison.results[entry.item].figures(), metric)});
            }
        }
        return found;
    };
    m_layers->setEntries(entries, same);
    if (!same) {
        const KeyTree::Node& group = (*tree.keys)[node];
        const char* all =
            group.entryCount < tree.state->comparison.results.size() ? "All that match" : "Whole comparison";
        m_title->setText(node == KeyTree::root ? all : oneLine(group.key.empty() ? group.name : group.key));
        listPairs(tree, node);
        listValues(tree.state->valueChanges);
    }
}

void ChangesView::listPairs(const ComparisonTree& tree, KeyTree::NodeId node)
{
    QStringList notes;
    std::ranges::transform(tree.state->comparison.alignment.notes, std::back_inserter(notes), oneLine);
    m_notes->setText(notes.isEmpty() ? "Keys are matched by name." : notes.join(' '));
    m_pairs->setRows(tree.keys->entriesOf(node).size(), [tree, node](std::size_t position) {
        const Comparison& comparison = tree.state->comparison;
        const std::uint32_t pair = tree.keys->entriesOf(node)[position].item;
        return std::vector{matchText(comparison.leftOf(pair)), matchText(comparison.rightOf(pair))};
    });
}

void ChangesView::listValues(const std::shared_ptr<const std::vector<ValueChange>>& changes)
{
    m_tabs->setTabText(MetadataTab, QString("Metadata (%1)").arg(changes->size()));
    m_values->setRows(changes->size(), [changes](std::size_t position) {
        const ValueChange& change = (*changes)[position];
        return std::vector<ListTableModel::Text>{
            {oneLine(change.key)}, valueText(change.left), valueText(change.right)};
    });
}

} // namespace wscope::ui
