#include "ui/widgets/basics.h"

#include "ui/base/text.h"

#include <QtWidgets>

namespace wscope::ui {

QLabel* plainLabel(const QString& text, Tone tone)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setProperty("tone", static_cast<int>(tone));
    return label;
}

QLabel* paragraph(const QString& text, Tone tone)
{
    QLabel* label = plainLabel(text, tone);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1); // A long path has nowhere to wrap, and must not widen the window.
    return label;
}

QLabel* heading(const QString& text, double scale)
{
    QLabel* label = plainLabel(text);
    label->setFont(scaledFont(label->font(), scale, QFont::DemiBold));
    return label;
}

void setTone(QLabel* label, Tone tone)
{
    if (label->property("tone") != static_cast<int>(tone)) {
        label->setProperty("tone", static_cast<int>(tone));
        label->style()->unpolish(label);
        label->style()->polish(label);
    }
}

QPushButton* pushButton(const QString& text, QObject* receiver, std::function<void()> clicked)
{
    auto* button = new QPushButton(text);
    button->setAutoDefault(true); // Enter presses it when it has the focus, outside a dialog too.
    QObject::connect(button, &QPushButton::clicked, receiver, std::move(clicked));
    return button;
}

QPushButton* menuButton(const QString& text)
{
    auto* button = new QPushButton(text);
    button->setAutoDefault(true);
    button->setProperty("hasMenu", true);
    button->setMenu(new QMenu(button));
    return button;
}

QToolButton* toolButton(QAction* action)
{
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    return button;
}

QComboBox* comboBox(const QString& name, const QStringList& items)
{
    auto* box = new QComboBox;
    box->setAccessibleName(name);
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setItemDelegate(new QStyledItemDelegate(box));
    box->setMaxVisibleItems(20);
    box->addItems(items);
    return box;
}

QSplitter* splitter(const QString& name, Qt::Orientation orientation, QWidget* first, QWidget* second,
                    const QList<int>& sizes)
{
    auto* split = new QSplitter(orientation);
    split->addWidget(first);
    split->addWidget(second);
    split->setStretchFactor(sizes[0] > sizes[1] ? 0 : 1, 1);
    split->setSizes(sizes);
    split->restoreState(QSettings().value("splitters/" + name).toByteArray());
    split->setChildrenCollapsible(false);
    split->setHandleWidth(1);
    QObject::connect(split, &QSplitter::splitterMoved,
                     [split, name] { QSettings().setValue("splitters/" + name, split->saveState()); });
    return split;
}

QWidget* rule()
{
    auto* line = new QFrame;
    line->setObjectName("rule");
    line->setFixedHeight(1);
    return line;
}

void makeSurface(QWidget* widget)
{
    widget->setProperty("surface", true);
    widget->setAttribute(Qt::WA_StyledBackground);
}

void makePrimary(QPushButton* button)
{
    button->setProperty("primary", true);
    button->setDefault(true);
}

void centreIn(QWidget* page, int width, std::initializer_list<QWidget*> widgets)
{
    auto* holder = new QWidget;
    holder->setFixedWidth(width);
    QVBoxLayout* stack = column(holder, {}, 14);
    stack->addStretch(2);
    for (QWidget* widget : widgets) {
        stack->addWidget(widget);
    }
    stack->addStretch(3);
    page->setLayout(row({nullptr, holder, nullptr}));
}

void copyText(const QString& text)
{
    QGuiApplication::clipboard()->setText(text);
}

QHBoxLayout* row(std::initializer_list<QWidget*> widgets, const QMargins& margins)
{
    auto* layout = new QHBoxLayout;
    layout->setContentsMargins(margins);
    layout->setSpacing(8);
    for (QWidget* widget : widgets) {
        if (widget != nullptr) {
            layout->addWidget(widget);
        } else {
            layout->addStretch(1);
        }
    }
    return layout;
}

QVBoxLayout* column(QWidget* parent, const QMargins& margins, int spacing)
{
    auto* layout = new QVBoxLayout(parent);
    layout->setContentsMargins(margins);
    layout->setSpacing(spacing);
    return layout;
}

void clearLayout(QLayout& layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout.takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater(); // Its own signal may be what brought us here.
        }
    }
}

QVBoxLayout* titleBlock(QLabel* title, QLabel* subtitle)
{
    title->setObjectName("title");
    title->setFont(scaledFont(title->font(), 1.25, QFont::DemiBold));
    QVBoxLayout* layout = column(nullptr, {16, 10, 16, 4}, 3);
    layout->addWidget(title);
    layout->addWidget(subtitle);
    return layout;
}

ElidedLabel::ElidedLabel(Tone tone, Qt::TextElideMode mode) : m_mode(mode)
{
    setTextFormat(Qt::PlainText);
    setProperty("tone", static_cast<int>(tone));
}

QSize ElidedLabel::minimumSizeHint() const
{
    return {0, fontMetrics().height()};
}

bool ElidedLabel::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip && fontMetrics().horizontalAdvance(text()) > width()) {
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainToolTip(text()), this);
        return true;
    }
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    const bool fits = fontMetrics().horizontalAdvance(text()) <= width();
    painter.drawText(rect(), static_cast<int>(alignment()),
                     fits ? text() : fontMetrics().elidedText(text(), m_mode, width()));
}

} // namespace wscope::ui
