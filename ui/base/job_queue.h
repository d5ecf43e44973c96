#pragma once

#include "ui/base/task.h"

#include <QObject>
#include <deque>

namespace wscope::ui {

struct JobRequest {
    QString title;
    /// Runs on a worker, and returns a line that says what was done.
    std::function<QString(const Job&)> work;
    /// The checkpoints that the job reads and writes, which can be opened and compared afterwards.
    std::string source;
    std::string output;
    /// Exports take turns, since two at once would only share the disk. The rest, such as a plot, are over at once.
    bool isExport = true;
    /// Called on the GUI thread after a success.
    std::function<void()> succeeded;
};

/// Work that writes files. It belongs to the window, and outlives the page that asked for it.
class JobQueue : public QObject {
    Q_OBJECT

public:
    enum class State { Waiting, Running, Done, Failed, Cancelled };

    struct Entry {
        JobRequest request;
        State state = State::Waiting;
        QString outcome;
        Task task;

        bool isActive() const { return state == State::Waiting || state == State::Running; }
    };

    using QObject::QObject;

    /// The queue of the window that holds `widget`.
    static JobQueue& of(const QWidget* widget);

    void add(JobRequest request);
    void cancel(std::size_t position);
    const std::deque<Entry>& entries() const { return m_entries; }
    int activeCount() const;

signals:
    void added(std::size_t position);
    void changed(std::size_t position);

private:
    void startWhatCan();
    void start(std::size_t position);
    void finish(std::size_t position, State state, const QString& outcome);

    std::deque<Entry> m_entries;
};

} // namespace wscope::ui
