#include "ui/widgets/focus.h"

#include "ui/base/theme.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

class FocusRing final : public QWidget {
public:
    explicit FocusRing(QWidget& focused) : QWidget(&focused)
    {
        setObjectName("focusRing");
        setAttribute(Qt::WA_TransparentForMouseEvents);
        focused.installEventFilter(this);
        resize(focused.size());
        show();
    }

    bool eventFilter(QObject*, QEvent* event) override
    {
        if (event->type() == QEvent::Resize) {
            resize(parentWidget()->size());
        } else if (event->type() == QEvent::FocusOut && window()->focusWidget() != parentWidget()) {
            hide();
            deleteLater();
        }
        return false;
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setPen(QPen(theme().colour(Tone::Accent), 3)); // Half of it falls outside.
        painter.drawRect(QRectF(rect()));
    }
};

QWidgetList widgetsIn(const QLayout& layout)
{
    QWidgetList widgets;
    for (int position = 0; position < layout.count(); ++position) {
        QLayoutItem* item = layout.itemAt(position);
        if (item->widget() != nullptr) {
            widgets << item->widget();
        } else if (item->layout() != nullptr) {
            widgets << widgetsIn(*item->layout());
        }
    }
    return widgets;
}

QWidgetList childrenInOrder(const QWidget& parent)
{
    if (parent.layout() != nullptr) {
        return widgetsIn(*parent.layout());
    }
    // Splitters, tab widgets and scroll areas place their children themselves.
    QWidgetList children = parent.findChildren<QWidget*>(Qt::FindDirectChildrenOnly);
    std::ranges::sort(children, {}, [](const QWidget* child) { return std::pair(child->y(), child->x()); });
    return children;
}

bool isTabStop(const QWidget& widget)
{
    const auto* list = qobject_cast<const QAbstractItemView*>(&widget);
    const bool empty = list != nullptr && list->model()->rowCount() == 0;
    return (widget.focusPolicy() & Qt::TabFocus) != 0 && widget.isEnabled() && widget.focusProxy() == nullptr &&
           !widget.inherits("QScrollArea") && !empty;
}

/// `current` is listed in its place even if Tab would not stop there.
QWidgetList tabStops(const QWidget& parent, const QWidget* current)
{
    QWidgetList stops;
    for (QWidget* child : childrenInOrder(parent)) {
        if (child->isHidden() || child->isWindow()) {
            continue;
        }
        if (isTabStop(*child) || child == current) {
            stops << child;
        }
        if (!isTabStop(*child)) {
            stops << tabStops(*child, current);
        }
    }
    return stops;
}

} // namespace

bool moveFocus(QWidget& window, bool forward)
{
    const QWidget* current = window.focusWidget();
    const QWidgetList stops = tabStops(window, current);
    // An editor over a cell counts as its grid.
    while (current != nullptr && !stops.contains(current) && !current->isHidden()) {
        current = current->parentWidget();
    }
    const qsizetype position = stops.indexOf(current);
    if (position < 0 || !current->isVisible()) {
        return false;
    }
    focusVisibly(*stops[(position + (forward ? 1 : stops.size() - 1)) % stops.size()]);
    return true;
}

void focusFirst(QWidget& parent)
{
    if (const QWidgetList stops = tabStops(parent, nullptr); !stops.isEmpty()) {
        focusVisibly(*stops.front());
    }
}

void focusVisibly(QWidget& widget)
{
    const QWidget* before = widget.window()->focusWidget();
    widget.setFocus(Qt::TabFocusReason);
    QWidget* focused = widget.window()->focusWidget();
    if (focused != before && focused->sizePolicy().expandingDirections().testFlag(Qt::Vertical)) {
        new FocusRing(*focused);
    }
}

void openContextMenu(QWidget& widget)
{
    const QPoint point = widget.inputMethodQuery(Qt::ImCursorRectangle).toRect().center();
    QContextMenuEvent event(QContextMenuEvent::Keyboard, point, widget.mapToGlobal(point));
    QApplication::sendEvent(&widget, &event);
}

bool isEnter(const QKeyEvent& event)
{
    return event.key() == Qt::Key_Return || event.key() == Qt::Key_Enter;
}

} // namespace wscope::ui
