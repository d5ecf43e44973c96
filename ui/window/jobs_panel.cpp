#include "ui/window/jobs_panel.h"

#include "ui/base/job_queue.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/progress_line.h"

#include <QPushButton>

namespace wscope::ui {

namespace {

Tone toneOfJob(JobQueue::State state)
{
    switch (state) {
    case JobQueue::State::Done:
        return Tone::Good;
    case JobQueue::State::Failed:
        return Tone::Error;
    default:
        return Tone::Muted;
    }
}

} // namespace

JobsPanel::JobsPanel(JobQueue& queue)
    : m_queue(queue), m_empty(plainLabel("Exports and saves appear here, and run while you browse.", Tone::Muted))
{
    auto* page = new QWidget;
    makeSurface(page);
    m_list = column(page, {}, 1);
    m_empty->setContentsMargins(16, 10, 16, 10);
    m_list->addWidget(m_empty);
    m_list->addStretch();
    setWidgetResizable(true);
    setWidget(page);
    connect(&queue, &JobQueue::added, this, &JobsPanel::showEntry);
    connect(&queue, &JobQueue::changed, this, &JobsPanel::showEntry);
}

void JobsPanel::showEntry(std::size_t position)
{
    m_empty->hide();
    QWidget* line = lineFor(position);
    if (position == m_lines.size()) {
        m_list->insertWidget(0, m_lines.emplace_back(line));
    } else {
        QWidget* old = std::exchange(m_lines[position], line);
        m_list->insertWidget(m_list->indexOf(old), line);
        old->hide();
        old->deleteLater();
    }
}

QWidget* JobsPanel::lineFor(std::size_t position)
{
    const JobQueue::Entry& entry = m_queue.entries()[position];
    const auto cancel = [this, position] { m_queue.cancel(position); };
    auto* line = new QWidget;
    if (entry.state == JobQueue::State::Running) {
        auto* title = new ElidedLabel;
        title->setText(entry.request.title);
        auto* progress = new ProgressLine;
        progress->follow(entry.task.progress(), "Planning");
        progress->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
        connect(progress, &ProgressLine::cancelRequested, this, cancel);
        line->setLayout(row({title, progress}, {36, 5, 8, 5}));
        progress->showNow();
        return line;
    }
    auto* banner = new Banner;
    column(line)->addWidget(banner);
    banner->say(toneOfJob(entry.state),
                entry.request.title + ":  " + (entry.isActive() ? "Waiting for its turn." : entry.outcome));
    if (entry.isActive()) {
        banner->addButton("Cancel", cancel);
    } else if (entry.state == JobQueue::State::Done && !entry.request.output.empty()) {
        const std::string output = entry.request.output;
        banner->addButton("Open", [this, output] { emit openRequested(output); });
        banner->addButton("Compare with source",
                          [this, source = entry.request.source, output] { emit compareRequested(source, output); });
    }
    return line;
}

} // namespace wscope::ui
