#include "ui/document/document.h"

#include "ui/base/text.h"

#include <QCryptographicHash>
#include <QSettings>

#include <QScopeGuard>

namespace wscope::ui {
namespace {

class EditCommand final : public QUndoCommand {
public:
    EditCommand(Document& document, SnapshotPtr edited, const QString& text)
        : QUndoCommand(text), m_document(document), m_other(std::move(edited))
    {
    }

    void redo() override { m_other = m_document.exchangeSnapshot(std::move(m_other)); }
    void undo() override { redo(); }

private:
    Document& m_document;
    SnapshotPtr m_other;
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

Document::Document(SnapshotPtr opened, QObject* parent)
    : QObject(parent), m_mayScan(!service::needsDownload(*opened->checkpoint))
{
    m_statsTimer.setInterval(400);
    connect(&m_statsTimer, &QTimer::timeout, this, &Document::announceStats);
    reset(std::move(opened));
}

Recipe Document::history() const
{
    Recipe all = m_savedEdits;
    all.insert(all.end(), m_snapshot->recipe.begin(), m_snapshot->recipe.end());
    return all;
}

void Document::reset(SnapshotPtr opened, const Recipe& written)
{
    m_savedEdits.insert(m_savedEdits.end(), written.begin(), written.end());
    cancelEdits();
    m_original = opened;
    m_stats = makeLarge<StatsCache>();
    m_undoStack.clear();
    exchangeSnapshot(std::move(opened));
    emit reopened();
}

SnapshotPtr Document::exchangeSnapshot(SnapshotPtr other)
{
    std::swap(m_snapshot, other);
    setFindings(m_snapshot->structuralFindings);
    scanIfAllowed();
    emit snapshotChanged();
    emit findingsChanged();
    return other;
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
    if (m_waitingEdits.empty() || m_edit.isRunning()) {
        return;
    }
    m_edit = Task(
        Priority::Interactive,
        [current = m_snapshot, original = m_original, edits = m_waitingEdits.front().edits](const Job& job) {
            return service::editedSnapshot(*current, edits, *original->checkpoint, job);
        },
        [this, base = m_snapshot](SnapshotPtr edited) {
            if (base == m_snapshot) { // Otherwise an undo came between, and the edit is made again on its result.
                const WaitingEdit done = takeEdit();
                if (edited) {
                    m_undoStack.push(new EditCommand(*this, std::move(edited), titleOfEdits(done.edits)));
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
