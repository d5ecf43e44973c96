#include "ui/widgets/banner.h"

#include "ui/base/icons.h"
#include "ui/base/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {

Banner::Banner(QWidget* parent) : QWidget(parent), m_label(paragraph()), m_buttons(row({}))
{
    QHBoxLayout* layout = row({}, {36, 5, 8, 5});
    layout->addWidget(m_label, 1);
    layout->addLayout(m_buttons);
    setLayout(layout);
    m_label->setContentsMargins(0, 3, 0, 3);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    hide();
}

void Banner::say(Tone tone, const QString& text)
{
    clearLayout(*m_buttons);
    m_tone = tone;
    m_label->setText(text);
    setVisible(!text.isEmpty());
    update();
}

void Banner::sayError(const Error& error)
{
    say(error.kind() == ErrorKind::Unsupported ? Tone::Warning : Tone::Error, describe(error));
}

QWidget* Banner::addButton(const QString& text, std::function<void()> clicked)
{
    QPushButton* button = pushButton(text, this, std::move(clicked));
    m_buttons->addWidget(button);
    return button;
}

void Banner::addCloseButton()
{
    auto* button = new QToolButton;
    button->setIcon(icon("close", Tone::Muted));
    button->setToolTip("Dismiss");
    button->setAccessibleName("Dismiss");
    connect(button, &QToolButton::clicked, this, &QWidget::hide);
    m_buttons->addWidget(button);
}

QString Banner::text() const
{
    return m_label->text();
}

void Banner::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().base);
    painter.fillRect(rect(), translucent(theme().colour(m_tone), 0.11));
    iconOf(m_tone).paint(&painter, QRect(12, (height() - 16) / 2, 16, 16));
}

} // namespace wscope::ui
