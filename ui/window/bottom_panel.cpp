#include "ui/window/bottom_panel.h"

#include "ui/base/icons.h"
#include "ui/base/job_queue.h"
#include "ui/checkpoint/overview/findings_view.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"
#include "ui/window/history_panel.h"
#include "ui/window/jobs_panel.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

QString withCount(const QString& name, std::size_t count)
{
    return count > 0 ? QString("%1 (%2)").arg(name).arg(count) : name;
}

} // namespace

BottomPanel::BottomPanel(JobQueue& queue)
    : m_queue(queue), m_findings(new FindingsView(true)), m_jobs(new JobsPanel(queue)), m_history(new HistoryPanel),
      m_toggles(new QActionGroup(this)), m_findingsToggle(addPane(m_findings, Qt::CTRL | Qt::Key_1)),
      m_jobsToggle(addPane(m_jobs, Qt::CTRL | Qt::Key_2)), m_historyToggle(addPane(m_history, Qt::CTRL | Qt::Key_3))
{
    makeSurface(this);
    setMinimumHeight(44);
    m_toggles->setExclusionPolicy(QActionGroup::ExclusionPolicy::ExclusiveOptional);

    const auto follow = [this](std::size_t position) {
        const JobQueue::Entry& entry = m_queue.entries()[position];
        if ((entry.state == JobQueue::State::Waiting && entry.request.isExport) ||
            entry.state == JobQueue::State::Failed) {
            m_jobsToggle->setChecked(true);
        }
        showCounts();
    };
    connect(m_findings, &FindingsView::evidenceShown, this, &BottomPanel::makeRoomForEvidence);
    connect(&queue, &JobQueue::added, this, follow);
    connect(&queue, &JobQueue::changed, this, follow);
    setDocument(nullptr);
    hide();
}

void BottomPanel::setDocument(Document* document)
{
    if (document != m_document) {
        m_document = document;
        m_findings->setDocument(document);
        m_history->setDocument(document);
    }
    for (QAction* toggle : {m_findingsToggle, m_historyToggle}) {
        toggle->setChecked(toggle->isChecked() && document != nullptr);
        toggle->setEnabled(document != nullptr);
    }
    showCounts();
}

QList<QAction*> BottomPanel::toggles() const
{
    return m_toggles->actions();
}

void BottomPanel::showFindings()
{
    m_findingsToggle->setChecked(true);
}

void BottomPanel::makeRoomForEvidence()
{
    constexpr int rowsOfText = 11;
    const int wanted = rowsOfText * fontMetrics().height();
    if (auto* parts = qobject_cast<QSplitter*>(parentWidget());
        parts != nullptr && isVisible() && parts->sizes().back() < wanted) {
        parts->setSizes({parts->height() - wanted, wanted});
    }
}

QAction* BottomPanel::addPane(QWidget* pane, const QKeySequence& shortcut)
{
    addWidget(pane);
    auto* toggle = new QAction(m_toggles);
    toggle->setCheckable(true);
    toggle->setShortcut(shortcut);
    connect(toggle, &QAction::toggled, this, [this, pane](bool open) {
        if (open) {
            setCurrentWidget(pane);
        }
        setVisible(std::ranges::any_of(toggles(), &QAction::isChecked));
    });
    connect(toggle, &QAction::triggered, pane, [pane](bool open) {
        if (open) {
            pane->setFocus();
        }
    });
    return toggle;
}

void BottomPanel::showCounts()
{
    const Findings* found = m_document ? m_document->findings().get() : nullptr;
    const std::size_t count = found != nullptr ? found->audit.findings.size() : 0;
    const Tone clean = found != nullptr && found->complete ? Tone::Good : Tone::Muted;
    const Tone tone = count > 0 ? toneOf(found->audit.findings.front().severity) : clean;
    m_findingsToggle->setText(withCount("Findings", count));
    m_findingsToggle->setIcon(iconOf(tone));
    m_findingsToggle->setIconVisibleInMenu(false);
    m_jobsToggle->setText(withCount("Jobs", m_queue.activeCount()));
    m_historyToggle->setText(
        withCount("History", m_document ? m_document->savedEdits().size() + m_document->snapshot()->recipe.size() : 0));
}

} // namespace wscope::ui
