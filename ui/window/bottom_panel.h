#pragma once

#include "core/checkpoint/finding.h"

#include <QPointer>
#include <QStackedWidget>

class QActionGroup;

namespace wscope::ui {

class Document;
class FindingsView;
class HistoryPanel;
class JobQueue;
class JobsPanel;

/// Findings, Jobs and History. At most one is open, and with none the panel takes no room.
class BottomPanel : public QStackedWidget {
    Q_OBJECT

public:
    explicit BottomPanel(JobQueue& queue);

    /// Null where the current page has none.
    void setDocument(Document* document);
    /// A checkable action for each pane, whose text carries its count.
    QList<QAction*> toggles() const;
    void showFindings();
    FindingsView& findings() const { return *m_findings; }
    JobsPanel& jobs() const { return *m_jobs; }

private:
    QAction* addPane(QWidget* pane, const QKeySequence& shortcut);
    void showCounts();
    void makeRoomForEvidence();

    JobQueue& m_queue;
    QPointer<Document> m_document;
    FindingsView* m_findings;
    JobsPanel* m_jobs;
    HistoryPanel* m_history;
    QActionGroup* m_toggles;
    QAction* m_findingsToggle;
    QAction* m_jobsToggle;
    QAction* m_historyToggle;
};

} // namespace wscope::ui
