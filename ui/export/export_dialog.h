#pragma once

#include "core/service/snapshot.h"
#include "ui/export/cast_loss_view.h"
#include "ui/widgets/dialog.h"

#include <QTimer>

class QLabel;

namespace wscope::ui {

class Banner;
class Document;
class ExportForm;
class ViewTabs;

/// Choices on the left; on the right, live, what they would write and what that would cost.
class ExportDialog : public Dialog {
    Q_OBJECT

public:
    ExportDialog(Document& document, std::vector<std::string> selected, QWidget* parent);

    /// Exports only the keys that were selected.
    void chooseSelection();
    /// Queues the export.
    void accept() override;

private:
    QWidget* makePreview();
    QLayout* makeButtons();
    void plan();
    void showPlan(const PlanPtr& plan);
    void showMatches(const std::vector<PatternMatch>& matches);
    void showFaults();
    void showVerdict();
    void submitToSlurm(unsigned tasks);
    void copyCommand(int slurmTasks) const;

    Document& m_document;
    SnapshotPtr m_snapshot;
    QString m_summary;
    QStringList m_unmatched; // patterns
    PlanPtr m_plan;
    QTimer m_typingPause;
    ExportForm* m_form;
    Loader* m_planner;
    Banner* m_verdict;
    Banner* m_faults;
    QLabel* m_headline;
    QLabel* m_matchCounts;
    MetricStrip* m_metrics;
    QLabel* m_notes;
    ViewTabs* m_tabs;
    CastLossView* m_loss;
    ListTableModel* m_files;
    ListTableModel* m_leftOut;
    ListTableModel* m_matches;
    QLabel* m_hint;
    QPushButton* m_copy;
    QPushButton* m_slurm;
    QPushButton* m_export;
};

} // namespace wscope::ui
