#pragma once

#include <QLineEdit>

namespace wscope::ui {

/// A line that is typed over a cell. Enter or moving on takes it, Esc drops it, and it deletes itself.
class InlineEditor : public QLineEdit {
    Q_OBJECT

public:
    InlineEditor(QWidget* viewport, const QRect& cell, const QString& text);

    void cover(const QRect& cell);
    /// Takes the text if it was changed.
    void leave();

signals:
    void entered(const QString& text);
    void tabbed(bool forward);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    bool focusNextPrevChild(bool next) override;

private:
    void finish(bool taken);

    QString m_original;
    bool m_finished = false;
};

} // namespace wscope::ui
