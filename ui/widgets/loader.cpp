#include "ui/widgets/loader.h"

#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/progress_line.h"

namespace wscope::ui {

Loader::Loader(QWidget* parent) : QWidget(parent), m_banner(new Banner), m_progress(new ProgressLine)
{
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_banner);
    layout->addWidget(m_progress);
    m_progress->setContentsMargins(8, 2, 8, 2);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    connect(m_progress, &ProgressLine::appeared, this, &Loader::waiting);
    connect(m_progress, &ProgressLine::cancelRequested, this, [this] { m_task.requestStop(); });
}

void Loader::clear()
{
    m_task = {};
    m_start = nullptr;
    m_progress->finish();
    m_banner->hide();
}

void Loader::restart()
{
    m_banner->hide();
    m_task = m_start();
    m_progress->finish();
    if (!m_title.isEmpty()) {
        m_progress->follow(m_task.progress(), m_title);
    }
}

void Loader::fail(const Error& error)
{
    m_progress->finish();
    if (error.kind() == ErrorKind::Cancelled) {
        m_banner->say(Tone::Accent, "Cancelled.");
    } else {
        m_banner->sayError(error);
    }
    if (error.kind() != ErrorKind::Invalid && error.kind() != ErrorKind::Unsupported) {
        m_banner->addButton("Try again", [this] { restart(); });
    }
    emit failed(error);
}

} // namespace wscope::ui
