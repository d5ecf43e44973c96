#pragma once

#include "ui/base/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <functional>

class QComboBox;
class QPushButton;
class QSplitter;
class QToolButton;

/// Small widgets, made the same way everywhere.
namespace wscope::ui {

/// Never reads its text as HTML.
QLabel* plainLabel(const QString& text = {}, Tone tone = Tone::Text);
/// Wraps, and can be selected.
QLabel* paragraph(const QString& text = {}, Tone tone = Tone::Text);
QLabel* heading(const QString& text, double scale = 1.0);
void setTone(QLabel* label, Tone tone);

QPushButton* pushButton(const QString& text, QObject* receiver, std::function<void()> clicked);
/// With an empty menu.
QPushButton* menuButton(const QString& text);
QToolButton* toolButton(QAction* action);
/// `name` is for screen readers and tests.
QComboBox* comboBox(const QString& name, const QStringList& items = {});
/// Remembers its sizes under `name`.
QSplitter* splitter(const QString& name, Qt::Orientation orientation, QWidget* first, QWidget* second,
                    const QList<int>& sizes);
/// A thin line across.
QWidget* rule();
/// Gives a widget the colour of a page.
void makeSurface(QWidget* widget);
/// The button that Enter presses, unless another has the focus. It must be in its dialog already.
void makePrimary(QPushButton* button);
/// Stacks widgets in a column of this width in the middle of `page`.
void centreIn(QWidget* page, int width, std::initializer_list<QWidget*> widgets);
void copyText(const QString& text);

/// A null widget stands for stretch.
QHBoxLayout* row(std::initializer_list<QWidget*> widgets, const QMargins& margins = {});
QVBoxLayout* column(QWidget* parent, const QMargins& margins = {}, int spacing = 0);
/// Takes out and deletes what a layout holds.
void clearLayout(QLayout& layout);

/// The name of what a view shows, over a line about it.
QVBoxLayout* titleBlock(QLabel* title, QLabel* subtitle);

/// One line that shortens in the middle instead of widening its window.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Tone tone = Tone::Text, Qt::TextElideMode mode = Qt::ElideMiddle);
    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Qt::TextElideMode m_mode;
};

} // namespace wscope::ui
