#include "ui/base/job_queue.h"

#include "ui/base/text.h"

#include <QWidget>

namespace wscope::ui {

JobQueue& JobQueue::of(const QWidget* widget)
{
    while (widget->parentWidget() != nullptr) {
        widget = widget->parentWidget();
    }
    return *widget->findChild<JobQueue*>(QString(), Qt::FindDirectChildrenOnly);
}

void JobQueue::add(JobRequest request)
{
    m_entries.push_back({.request = std::move(request)});
    emit added(m_entries.size() - 1);
    startWhatCan();
}

void JobQueue::cancel(std::size_t position)
{
    if (m_entries[position].state == State::Waiting) {
        finish(position, State::Cancelled, "Cancelled before it began.");
    } else {
        m_entries[position].task.requestStop();
    }
}

int JobQueue::activeCount() const
{
    return static_cast<int>(std::ranges::count_if(m_entries, &Entry::isActive));
}

void JobQueue::startWhatCan()
{
    bool turnTaken = false;
    for (std::size_t position = 0; position < m_entries.size(); ++position) {
        const Entry& entry = m_entries[position];
        if (entry.state == State::Waiting && !(turnTaken && entry.request.isExport)) {
            start(position);
        }
        turnTaken = turnTaken || (entry.isActive() && entry.request.isExport);
    }
}

void JobQueue::start(std::size_t position)
{
    Entry& entry = m_entries[position];
    entry.state = State::Running;
    entry.task = Task(
        Priority::Normal, entry.request.work,
        [this, position](const QString& outcome) { finish(position, State::Done, outcome); },
        [this, position](const Error& error) {
            if (error.kind() == ErrorKind::Cancelled) {
                finish(position, State::Cancelled, "Cancelled. Nothing was written.");
            } else {
                finish(position, State::Failed, describe(error));
            }
        });
    emit changed(position);
}

void JobQueue::finish(std::size_t position, State state, const QString& outcome)
{
    Entry& entry = m_entries[position];
    entry.state = state;
    entry.outcome = outcome;
    entry.request.work = nullptr; // This frees the checkpoint that the work captured.
    if (const auto succeeded = std::exchange(entry.request.succeeded, nullptr); succeeded && state == State::Done) {
        succeeded();
    }
    emit changed(position);
    startWhatCan();
}

} // namespace wscope::ui
