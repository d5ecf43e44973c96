#include "ui/checkpoint/overview/group_view.h"

#include "core/base/numbers.h"
#include "ui/base/locations.h"
#include "ui/base/text.h"
#include "ui/checkpoint/overview/tensor_table.h"
#include "ui/widgets/basics.h"

namespace wscope::ui {

GroupView::GroupView(Document& document)
    : m_document(document), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)),
      m_tabs(new TabTable<ShownGroup, GroupView>)
{
    m_tabs->fill(*this, groupTabs());
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_subtitle));
    layout->addWidget(m_tabs, 1);
}

TensorTable& GroupView::table() const
{
    return *findChild<TensorTable*>();
}

void GroupView::setScope(const Scope& scope, const Totals& totals)
{
    showTitle(scope, totals);
    m_tabs->setSubject({scope, totals});
}

void GroupView::showTitle(const Scope& scope, const Totals& totals)
{
    const Overview& overview = scope.snapshot->overview;
    if (scope.isWhole()) {
        const bool filtered = totals.tensors < scope.snapshot->checkpoint->tensors.size();
        m_title->setText(oneLine(titleOf(scope.snapshot->checkpoint->location)));
        m_subtitle->setText(
            dotted({filtered ? "The filter leaves " + countText(totals.tensors, "tensor") : QString(),
                    oneLine(overview.architecture), overview.step ? QString("step %1").arg(*overview.step) : QString(),
                    oneLine(overview.headline)}));
        return;
    }
    const KeyTree::Node& first = (*scope.tree)[scope.nodes.front()];
    const QString name = oneLine(first.key.empty() ? first.name : first.key);
    m_title->setText(scope.nodes.size() > 1 ? countText(scope.nodes.size(), "row") + " selected" : name);
    const QString tensors = dotted({countText(totals.tensors, "tensor"),
                                    toQt(formatCount(totals.elements)) + " elements", bytesText(totals.bytes)});
    m_subtitle->setText(dotted({totals.tensors > 0 ? tensors : QString(),
                                totals.values > 0 ? countText(totals.values, "saved value") : QString()}));
}

} // namespace wscope::ui
