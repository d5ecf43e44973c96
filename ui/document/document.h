#pragma once

#include "core/service/snapshot.h"
#include "ui/base/task.h"

#include <QTimer>
#include <QUndoStack>

namespace wscope::ui {

/// One open checkpoint: its current snapshot, the edits behind it, and what the background scan has learnt.
/// Views read it and follow its signals.
class Document : public QObject {
    Q_OBJECT

public:
    enum class ScanState {
        Running,
        Done,
        Stopped,              // by the user, or by scanFailure()
        NeedsDownloadConsent, // the checkpoint is remote, and a scan would download bytesToDownload()
    };

    explicit Document(const SnapshotPtr& opened, QObject* parent = nullptr);

    const SnapshotPtr& snapshot() const { return m_snapshot; }
    /// As it is on disk.
    const CheckpointPtr& original() const { return m_original; }
    const std::string& location() const { return m_original->location; }
    const std::shared_ptr<StatsCache>& stats() const { return m_stats; }
    /// Always those of the current snapshot.
    const FindingsPtr& findings() const { return m_findings; }
    /// Leaves a finding out, whenever this location is open and the audit says the very same.
    void dismiss(const Finding& finding);
    void restoreDismissed();
    bool isEdited() const { return !m_snapshot->recipe.empty(); }
    /// The edits that saves have written since this tab was opened.
    const Recipe& savedEdits() const { return m_savedEdits; }
    /// Those, and then the unsaved ones.
    Recipe history() const;
    QUndoStack& undoStack() { return m_undoStack; }

    ScanState scanState() const { return m_scanState; }
    std::shared_ptr<const Progress> scanProgress() const { return m_scan.progress(); }
    const std::optional<Error>& scanFailure() const { return m_scanFailure; }
    std::uint64_t bytesToDownload() const { return m_bytesToDownload; }
    void startScan();
    void stopScan();

    /// Applies edits in the background, in the order asked, as one step of the history. Without `refused`, the
    /// reason for a refusal goes to editRefused.
    void apply(Recipe edits, std::function<void()> applied = {}, Task::Failed refused = {});

    /// Null unless an edit is being made.
    std::shared_ptr<const Progress> editProgress() const { return m_edit.isRunning() ? m_edit.progress() : nullptr; }
    /// Drops the edits that have not been made yet.
    void cancelEdits();
    /// Starts afresh from a checkpoint that was opened again, and that now holds the edits in `written`.
    void reset(const SnapshotPtr& opened, const Recipe& written = {});
    /// A place in the history, whose snapshot may have been let go.
    struct State {
        std::shared_ptr<const HistoryStep> step;
        std::weak_ptr<const Snapshot> snapshot;
    };
    /// For undo and redo.
    void goTo(const State& state);

signals:
    void reopened();
    void snapshotChanged();
    void statsChanged();
    void findingsChanged();
    /// The user has clicked it in some view, and the others follow.
    void findingChosen(const wscope::Finding& finding);
    void scanStateChanged();
    void editingChanged();
    /// The edit is left out of the history.
    void editChangedNothing(const QString& title);
    void editRefused(const wscope::Error& error);

private:
    struct WaitingEdit {
        Recipe edits;
        std::function<void()> applied;
        Task::Failed refused;
    };

    void show(const SnapshotPtr& snapshot);
    void keepAsRecent(const SnapshotPtr& snapshot);
    void setFindings(FindingsPtr all);
    void scanIfAllowed();
    void setScanState(ScanState state);
    void announceStats();
    void applyNext();
    WaitingEdit takeEdit();

    CheckpointPtr m_original;
    SnapshotPtr m_snapshot;
    FindingsPtr m_allFindings;
    FindingsPtr m_findings; // less the dismissed ones
    std::shared_ptr<StatsCache> m_stats;
    Recipe m_savedEdits;
    QUndoStack m_undoStack;
    std::vector<WaitingEdit> m_waitingEdits;
    std::vector<SnapshotPtr> m_recent; // the latest first
    bool m_isRestoring = false;
    Task m_restoring;
    Task m_edit;

    Task m_scan;
    ScanState m_scanState = ScanState::Stopped;
    bool m_mayScan;
    bool m_mayDownload = false;
    std::optional<Error> m_scanFailure;
    std::uint64_t m_bytesToDownload = 0;
    std::uint64_t m_announcedRevision = 0;
    QTimer m_statsTimer;
};

} // namespace wscope::ui
