#include "ui/document/source_watcher.h"
#include "core/service/snapshot.h"

namespace wscope::ui {

SourceWatcher::SourceWatcher(QObject* parent) : QObject(parent)
{
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &SourceWatcher::check);
}

void SourceWatcher::watch(CheckpointPtr checkpoint)
{
    m_checkpoint = std::move(checkpoint);
    m_check = {};
    m_timer.stop();
    if (m_checkpoint && !service::needsDownload(*m_checkpoint)) {
        // Thousands of files are looked at less often, to spare a shared file server.
        constexpr int shortestMilliseconds = 2000;
        constexpr int millisecondsPerFile = 10;
        m_timer.start(
            std::max(shortestMilliseconds, static_cast<int>(m_checkpoint->files.size()) * millisecondsPerFile));
    }
}

void SourceWatcher::check()
{
    m_check = Task(
        Priority::Background,
        [checkpoint = m_checkpoint](const Job& job) {
            service::checkSource(*checkpoint, job);
            return true;
        },
        [this](bool) { m_timer.start(); }, [this](const Error& error) { emit changed(error); });
}

} // namespace wscope::ui
