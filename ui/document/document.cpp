#include "ui/document/document.h"

#include "ui/base/text.h"

#include <QCryptographicHash>
#include <QSettings>

#include <QScopeGuard>

namespace wscope::ui {
namespace {

class EditCommand final : public QUndoCommand {
public:
    EditCommand(Document& document, const SnapshotPtr& edited, const QString& text)
        : QUndoCommand(text), m_document(document), m_before{document.snapshot()->step, document.snapshot()},
          m_after{edited->step, edited}
    {
    }

    void redo() override { m_document.goTo(m_after); }
    void undo() override { m_document.goTo(m_before); }

private:
    Document& m_document;
    Document::State m_before;
    Document::State m_after;
};

/// The settings hold no text from a checkpoint, only digests of it.
QString digestOf(const std::string& text)
{
    return QCryptographicHash::hash(QByteArray::fromStdString(text), QCryptographicHash::Sha256).left(12).toHex();
}

QString dismissedSettingOf(const std::string& location)
{
    return "dismissed/" + digestOf(location);
}

QString titleOfEdits(const Recipe& edits)
{
    return edits.size() == 1 ? oneLine(describe(edits.front())) : "Apply " + countText(edits.size(), "edit");
}

} // namespace

Document::Document(const SnapshotPtr& opened, QObject* parent)
    : QObject(parent), m_mayScan(!service::needsDownload(*opened->checkpoint))
{
    m_statsTimer.setInterval(400);
    connect(&m_statsTimer, &QTimer::timeout, this, &Document::announceStats);
    reset(opened);
}

Recipe Document::history() const
{
    Recipe all = m_savedEdits;
    all.insert(all.end(), m_snapshot->recipe.begin(), m_snapshot->recipe.end());
    return all;
}

void Document::reset(const SnapshotPtr& opened, const Recipe& written)
{
    m_savedEdits.insert(m_savedEdits.end(), written.begin(), written.end());
    cancelEdits();
    m_original = opened->checkpoint;
    m_stats = makeLarge<StatsCache>();
    m_undoStack.clear();
    m_recent.clear();
    show(opened);
    emit reopened();
}

void Document::goTo(const State& state)
{
    if (const SnapshotPtr kept = state.snapshot.lock()) {
        show(kept);
        return;
    }
    m_isRestoring = true;
    m_restoring = Task(
        Priority::Interactive,
        [step = state.step, original = m_original](const Job& job) { return service::snapshotAt(step, original, job); },
        [this](const SnapshotPtr& rebuilt) { show(rebuilt); }, [this](const Error& error) { emit editRefused(error); });
}

void Document::show(const SnapshotPtr& snapshot)
{
    m_snapshot = snapshot;
    keepAsRecent(snapshot);
    m_restoring = {};
    setFindings(m_snapshot->structuralFindings);
    scanIfAllowed();
    emit snapshotChanged();
    emit findingsChanged();
    if (std::exchange(m_isRestoring, false)) {
        QTimer::singleShot(0, this, &Document::applyNext);
    }
}

void Document::keepAsRecent(const SnapshotPtr& snapshot)
{
    // Undo is instant within these, and rebuilds the index in the background beyond them.
    constexpr std::size_t mostSnapshots = 32;
    constexpr std::size_t mostEntries = 200'000;
    std::erase(m_recent, snapshot);
    m_recent.insert(m_recent.begin(), snapshot);
    m_recent.resize(std::min({m_recent.size(), mostSnapshots, mostEntries / (snapshot->order.size() + 1)}));
}

void Document::setFindings(FindingsPtr all)
{
    m_allFindings = std::move(all);
    const QStringList dismissed = QSettings().value(dismissedSettingOf(location())).toStringList();
    m_findings = service::withoutAccepted(*m_snapshot, m_allFindings, [&](const Finding& finding) {
        return dismissed.contains(digestOf(finding.check + finding.message));
    });
}

void Document::dismiss(const Finding& finding)
{
    QSettings settings;
    const QString name = dismissedSettingOf(location());
    settings.setValue(name, settings.value(name).toStringList() << digestOf(finding.check + finding.message));
    setFindings(m_allFindings);
    emit findingsChanged();
}

void Document::restoreDismissed()
{
    QSettings().remove(dismissedSettingOf(location()));
    setFindings(m_allFindings);
    emit findingsChanged();
}

void Document::scanIfAllowed()
{
    const bool downloads = service::needsDownload(*m_snapshot->checkpoint);
    if (m_mayScan && (!downloads || m_mayDownload)) {
        startScan();
    } else if (downloads) {
        m_scan = Task(
            Priority::Normal,
            [snapshot = m_snapshot, stats = m_stats](const Job&) { return bytesToScan(*snapshot->checkpoint, *stats); },
            [this](std::uint64_t bytes) {
                m_bytesToDownload = bytes;
                setScanState(ScanState::NeedsDownloadConsent);
            },
            [](const Error&) {});
    } else {
        setScanState(ScanState::Stopped);
    }
}

void Document::startScan()
{
    m_mayScan = true;
    m_mayDownload = service::needsDownload(*m_snapshot->checkpoint);
    m_scanFailure.reset();
    m_scan = Task(
        Priority::Background,
        [snapshot = m_snapshot, stats = m_stats](const Job& job) { return service::scan(*snapshot, *stats, job); },
        [this](FindingsPtr findings) {
            setFindings(std::move(findings));
            setScanState(ScanState::Done);
            emit findingsChanged();
        },
        [this](const Error& error) {
            m_scanFailure = error;
            setScanState(ScanState::Stopped);
        });
    setScanState(ScanState::Running);
}

void Document::stopScan()
{
    m_mayScan = false;
    m_scan = {};
    setScanState(ScanState::Stopped);
}

void Document::setScanState(ScanState state)
{
    m_scanState = state;
    if (state == ScanState::Running) {
        m_statsTimer.start();
    } else {
        m_statsTimer.stop();
        announceStats();
    }
    emit scanStateChanged();
}

void Document::announceStats()
{
    if (const std::uint64_t revision = m_stats->revision(); std::exchange(m_announcedRevision, revision) != revision) {
        emit statsChanged();
    }
}

void Document::apply(Recipe edits, std::function<void()> applied, Task::Failed refused)
{
    m_waitingEdits.push_back({std::move(edits), std::move(applied), std::move(refused)});
    if (m_waitingEdits.size() == 1) {
        applyNext();
    }
}

void Document::cancelEdits()
{
    m_edit = {};
    m_waitingEdits.clear();
    emit editingChanged();
}

void Document::applyNext()
{
    const auto announce = qScopeGuard([this] { emit editingChanged(); });
    if (m_waitingEdits.empty() || m_edit.isRunning() || m_isRestoring) {
        return;
    }
    m_edit = Task(
        Priority::Interactive,
        [current = m_snapshot, original = m_original, edits = m_waitingEdits.front().edits](const Job& job) {
            return service::editedSnapshot(*current, edits, *original, job);
        },
        [this, base = m_snapshot](const SnapshotPtr& edited) {
            if (base == m_snapshot &&
                !m_isRestoring) { // Otherwise an undo came between, and the edit is made again on its result.
                const WaitingEdit done = takeEdit();
                if (edited) {
                    m_undoStack.push(new EditCommand(*this, edited, titleOfEdits(done.edits)));
                } else {
                    emit editChangedNothing(titleOfEdits(done.edits));
                }
                if (done.applied) {
                    done.applied();
                }
            }
            applyNext();
        },
        [this](const Error& error) {
            if (const WaitingEdit failed = takeEdit(); failed.refused) {
                failed.refused(error);
            } else {
                emit editRefused(error);
            }
            applyNext();
        });
}

Document::WaitingEdit Document::takeEdit()
{
    WaitingEdit first = std::move(m_waitingEdits.front());
    m_waitingEdits.erase(m_waitingEdits.begin());
    return first;
}

} // namespace wscope::ui
