#include "ui/checkpoint/overview/findings_view.h"

#include "ui/base/text.h"
#include "ui/checkpoint/overview/evidence_view.h"
#include "ui/checkpoint/overview/findings_model.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr QMargins textMargins(40, 6, 10, 6);

/// A key or file name has no spaces to wrap at, so it may break after a dot, or failing that anywhere.
QString breakable(const QVariant& text)
{
    static const QRegularExpression place(R"((\.(?=[A-Za-z_])|\w{26}(?=\w)))");
    return text.toString().replace(place, "\\1\u200b");
}

class FindingDelegate final : public QStyledItemDelegate {
public:
    FindingDelegate(bool detailed, QListView* list) : QStyledItemDelegate(list), m_detailed(detailed), m_list(list) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (option.state.testAnyFlags(QStyle::State_Selected | QStyle::State_HasFocus | QStyle::State_MouseOver)) {
            painter->fillRect(option.rect, option.state.testAnyFlags(QStyle::State_Selected | QStyle::State_HasFocus)
                                               ? theme().selection
                                               : theme().window);
        }
        const QRect area = option.rect.marginsRemoved(textMargins);
        index.data(Qt::DecorationRole).value<QIcon>().paint(painter, QRect(area.left() - 24, area.top(), 16, 16));
        QRect used;
        painter->setPen(theme().colour(Tone::Text));
        painter->drawText(area, Qt::TextWordWrap, breakable(index.data()), &used);
        if (m_detailed) {
            painter->setPen(theme().colour(Tone::Muted));
            painter->drawText(area.adjusted(0, used.height() + 2, 0, 0), Qt::TextWordWrap,
                              breakable(index.data(FindingsModel::AdviceRole)));
        }
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const QRect room = m_list->viewport()->rect().marginsRemoved(textMargins);
        const auto heightOf = [&](int role) {
            return option.fontMetrics.boundingRect(room, Qt::TextWordWrap, breakable(index.data(role))).height();
        };
        const int height = heightOf(Qt::DisplayRole) + (m_detailed ? heightOf(FindingsModel::AdviceRole) + 2 : 0);
        return QSize(room.width(), height).grownBy(textMargins);
    }

private:
    bool m_detailed;
    QListView* m_list;
};

QString summaryOf(const Document& document, bool whole, int shown)
{
    if (!document.findings()->complete) {
        return document.scanState() == Document::ScanState::Running
                   ? "Scanning the values. More may follow."
                   : "The values have not been scanned, so only the structure is checked.";
    }
    if (whole) {
        return sentence(document.findings()->audit.summary());
    }
    return shown == 0 ? "Nothing was found in this group." : countText(shown, "finding") + " in this group.";
}

} // namespace

FindingsView::FindingsView(bool detailed)
    : m_model(new FindingsModel(this)), m_summary(paragraph({}, Tone::Muted)),
      m_restore(pushButton({}, this, [this] { m_document->restoreDismissed(); })), m_list(new QListView),
      m_evidence(detailed ? new EvidenceView : nullptr)
{
    m_list->setAccessibleName("Findings");
    m_list->setModel(m_model);
    m_list->setItemDelegate(new FindingDelegate(detailed, m_list));
    m_list->setResizeMode(QListView::Adjust);
    m_list->setWordWrap(true);
    m_list->setLayoutMode(QListView::Batched);
    m_list->setVerticalScrollMode(QListView::ScrollPerPixel);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->setContextMenuPolicy(Qt::CustomContextMenu);
    m_list->viewport()->setAttribute(Qt::WA_Hover);
    m_list->viewport()->setCursor(Qt::PointingHandCursor);
    setFocusProxy(m_list);
    auto* listed = new QWidget;
    QVBoxLayout* layout = column(listed);
    QHBoxLayout* header = row({m_summary, m_restore}, {16, detailed ? 8 : 4, 10, 4});
    header->setStretch(0, 1);
    layout->addLayout(header);
    layout->addWidget(m_list, 1);
    QHBoxLayout* columns = row({});
    columns->addWidget(listed, 2);
    column(this)->addLayout(columns);
    m_restore->setAccessibleName("Restore dismissed findings");
    m_restore->hide();
    if (detailed) {
        columns->addWidget(m_evidence, 3);
        m_evidence->hide();
        connect(m_list->selectionModel(), &QItemSelectionModel::selectionChanged, this, &FindingsView::showEvidence);
        connect(m_evidence, &EvidenceView::keyPicked, this,
                [this](const std::string& key) { emit findingPicked({.keys = {key}}); });
    }

    const auto pick = [this](const QModelIndex& index) { emit findingPicked(Finding(m_model->at(index))); };
    connect(m_list, &QListView::clicked, this, pick);
    connect(m_list, &QListView::activated, this, pick);
    connect(m_list, &QWidget::customContextMenuRequested, this, &FindingsView::showMenu);
}

void FindingsView::setDocument(Document* document)
{
    if (m_document) {
        m_document->disconnect(this);
    }
    m_document = document;
    if (document != nullptr) {
        connect(document, &Document::findingsChanged, this, &FindingsView::refresh);
        connect(document, &Document::scanStateChanged, this, &FindingsView::refresh);
        connect(document, &Document::findingChosen, this, &FindingsView::choose);
    }
    refresh();
}

void FindingsView::setGroup(const std::string& group)
{
    m_group = group;
    refresh();
}

void FindingsView::refresh()
{
    m_model->setFindings(m_document ? m_document->findings() : nullptr, m_group);
    m_summary->setText(m_document ? summaryOf(*m_document, m_group.empty(), m_model->rowCount()) : QString());
    const Audit* audit = m_document ? &m_document->findings()->audit : nullptr;
    setTone(m_summary, audit != nullptr && audit->isSound() && m_model->rowCount() == 0 ? Tone::Good : Tone::Muted);
    const std::size_t dismissed = audit != nullptr ? audit->ignored : 0;
    m_restore->setText(QString("Restore %1 Dismissed").arg(dismissed));
    m_restore->setVisible(dismissed > 0);
    showEvidence();
}

void FindingsView::choose(const Finding& finding)
{
    for (int position = 0; position < m_model->rowCount(); ++position) {
        if (const QModelIndex index = m_model->index(position); m_model->at(index).message == finding.message) {
            m_list->setCurrentIndex(index);
            showEvidence();
            m_list->scrollTo(index, QListView::PositionAtTop);
        }
    }
}

void FindingsView::showEvidence()
{
    if (m_evidence == nullptr) {
        return;
    }
    const QModelIndexList chosen = m_list->selectionModel()->selectedIndexes();
    const bool hasFinding = m_document && !chosen.isEmpty() && !m_model->at(chosen.front()).check.empty();
    m_evidence->setVisible(hasFinding);
    if (hasFinding) {
        m_evidence->setFinding(*m_document, m_model->at(chosen.front()));
        emit evidenceShown();
    }
}

void FindingsView::showMenu(const QPoint& point)
{
    const QModelIndex index = m_list->currentIndex();
    if (!index.isValid()) {
        return;
    }
    const QString text = index.data().toString() + " " + index.data(FindingsModel::AdviceRole).toString();
    QMenu menu(this);
    menu.addAction("Copy", [text] { copyText(text); });
    const Finding finding = m_model->at(index);
    if (const QString title = repairTitleOf(*m_document, finding); !title.isEmpty()) {
        menu.addAction(withoutMnemonic(title), m_document.data(),
                       [this, finding] { startRepair(*m_document, finding, this); });
    }
    if (!finding.check.empty()) {
        menu.addAction("Dismiss", m_document.data(), [this, finding] { m_document->dismiss(finding); });
    }
    menu.exec(m_list->viewport()->mapToGlobal(point));
}

} // namespace wscope::ui
