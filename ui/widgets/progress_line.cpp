#include "ui/widgets/progress_line.h"

#include "ui/base/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {

ProgressLine::ProgressLine(QWidget* parent)
    : QWidget(parent), m_label(new ElidedLabel(Tone::Muted)), m_bar(new QProgressBar)
{
    m_bar->setTextVisible(false);
    m_bar->setFixedWidth(120);
    auto* cancel = new QToolButton;
    cancel->setText("Cancel");
    connect(cancel, &QToolButton::clicked, this, &ProgressLine::cancelRequested);
    setLayout(row({m_label, m_bar, cancel}));
    m_label->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_timer.setInterval(150);
    connect(&m_timer, &QTimer::timeout, this, &ProgressLine::showNow);
    hide();
}

void ProgressLine::follow(std::shared_ptr<const Progress> progress, const QString& title)
{
    m_progress = std::move(progress);
    m_title = title;
    m_timer.start();
}

void ProgressLine::finish()
{
    m_timer.stop();
    m_progress = nullptr;
    hide();
}

void ProgressLine::showNow()
{
    constexpr int steps = 1000;
    const Progress::Status reading = m_progress->read();
    const bool measured = reading.totalBytes > 0;
    const QString stage = reading.stage.empty() ? m_title : sentence(reading.stage).chopped(1);
    m_label->setText(measured ? stage + " " + toQt(reading.describe()) : stage + "…");
    m_bar->setRange(0, measured ? steps : 0);
    m_bar->setValue(static_cast<int>(reading.fraction() * steps));
    if (isHidden()) {
        show();
        emit appeared();
    }
}

} // namespace wscope::ui
