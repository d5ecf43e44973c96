#include "ui/compare/changes_view.h"

#include "ui/base/text.h"
#include "ui/compare/difference_metrics.h"
#include "ui/widgets/basics.h"

namespace wscope::ui {
namespace {

Tone toneOfGroup(const Changes& changes)
{
    if (changes.differing > 0) {
        return Tone::Warning;
    }
    return changes.pending ? Tone::Muted : Tone::Good;
}

} // namespace

ChangesView::ChangesView(QWidget* parent)
    : QWidget(parent), m_title(new ElidedLabel), m_notes(paragraph({}, Tone::Muted)), m_metrics(new MetricStrip),
      m_tabs(new TabTable<ShownChanges, ChangesView>)
{
    m_tabs->fill(*this, changesTabs());
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_notes));
    layout->addLayout(row({m_metrics}, {16, 4, 16, 8}));
    layout->addWidget(m_tabs, 1);
}

void ChangesView::pickEntry(int position)
{
    emit keyPicked(std::string(m_tree->entriesOf(m_node)[position].key));
}

void ChangesView::setGroup(const ComparisonTree& tree, KeyTree::NodeId node)
{
    const bool same = tree.keys == m_tree && node == m_node;
    m_tree = tree.keys;
    m_node = node;
    const Changes& changes = (*tree.changes)[node];
    const ShownMetric differing{"Tensors that differ",
                                integerText(changes.differing) + " of " + integerText(changes.pairs),
                                toneOfGroup(changes)};
    m_metrics->setMetrics(metricsOf(differing, &changes.difference));
    m_tabs->setSubject({tree, node, same});
    if (!same) {
        const KeyTree::Node& group = (*tree.keys)[node];
        const char* all =
            group.entryCount < tree.state->comparison.results.size() ? "All that match" : "Whole comparison";
        const QString name = oneLine(group.key.empty() ? group.name : group.key);
        m_title->setText(node == KeyTree::root ? all : name);
        QStringList notes;
        std::ranges::transform(tree.state->comparison.alignment.notes, std::back_inserter(notes), oneLine);
        m_notes->setText(notes.isEmpty() ? "Keys are matched by name." : notes.join(' '));
    }
}

} // namespace wscope::ui
