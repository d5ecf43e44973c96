#pragma once

#include "core/base/error.h"
#include "ui/base/theme.h"

#include <QWidget>
#include <functional>

class QHBoxLayout;
class QLabel;

namespace wscope::ui {

/// A message in place, with buttons for what can be done about it. Hidden until it has something to say.
class Banner : public QWidget {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    /// Replaces the last message and its buttons. An empty text hides the banner.
    void say(Tone tone, const QString& text);
    void sayError(const Error& error);
    QWidget* addButton(const QString& text, std::function<void()> clicked);
    void addCloseButton();
    QString text() const;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Tone m_tone = Tone::Accent;
    QLabel* m_label;
    QHBoxLayout* m_buttons;
};

} // namespace wscope::ui
