#include "ui/plots/figure_widget.h"

#include "ui/base/saving.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {

FigureWidget::FigureWidget(QWidget* parent) : QWidget(parent), m_readOut(plainLabel())
{
    m_readOut->setParent(this);
    m_readOut->setObjectName("readOut");
    m_readOut->setAttribute(Qt::WA_TransparentForMouseEvents);
    m_readOut->hide();
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void FigureWidget::askToSave()
{
    save("png");
}

QByteArray FigureWidget::contentFor(const QString& path)
{
    if (path.endsWith(".csv", Qt::CaseInsensitive)) {
        return QByteArray::fromStdString(csv());
    }
    const QScopedValueRollback saving(m_beingSaved, true);
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (path.endsWith(".pdf", Qt::CaseInsensitive)) {
        QPdfWriter writer(&buffer);
        writer.setResolution(logicalDpiX());
        writer.setPageSize(QPageSize(QSizeF(size()) / logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch));
        writer.setPageMargins({});
        paintFigure(writer);
    } else {
        constexpr int scale = 2;
        QImage image(size() * scale, QImage::Format_RGB32);
        image.setDevicePixelRatio(scale);
        image.fill(theme().base);
        paintFigure(image);
        image.save(&buffer, "PNG");
    }
    return buffer.data();
}

void FigureWidget::paintFigure(QPaintDevice& device)
{
    QPainter painter(&device);
    render(&painter, {}, {}, DrawWindowBackground); // Not the read-out or the focus ring.
}

void FigureWidget::showReadOut(const QPoint& point)
{
    m_readOutPoint = point;
    const QString text = readOutAt(point);
    m_readOut->setVisible(!text.isEmpty());
    m_readOut->setText(text);
    m_readOut->adjustSize();
    constexpr int offset = 14;
    const auto place = [](int at, int extent, int room) {
        return at + offset + extent <= room ? at + offset : std::max(0, at - offset - extent);
    };
    m_readOut->move(place(point.x(), m_readOut->width(), width()), place(point.y(), m_readOut->height(), height()));
    m_readOut->raise();
}

void FigureWidget::refreshReadOut()
{
    if (m_readOut->isVisible()) {
        showReadOut(m_readOutPoint);
    }
}

void FigureWidget::mouseMoveEvent(QMouseEvent* event)
{
    showReadOut(event->pos());
}

void FigureWidget::leaveEvent(QEvent*)
{
    m_readOut->hide();
}

void FigureWidget::hideEvent(QHideEvent*)
{
    m_readOut->hide();
}

void FigureWidget::focusOutEvent(QFocusEvent* event)
{
    m_readOut->hide();
    QWidget::focusOutEvent(event);
}

void FigureWidget::contextMenuEvent(QContextMenuEvent* event)
{
    QMenu menu(this);
    emit menuOpening(menu, event->pos());

    menu.addAction("Copy Image", [this] { QGuiApplication::clipboard()->setImage(QImage::fromData(contentFor({}))); });
    menu.addSeparator();
    for (const QString extension : {"png", "pdf", "csv"}) {
        menu.addAction("Save as " + extension.toUpper() + "…", [this, extension] { save(extension); });
    }
    menu.exec(event->globalPos());
}

void FigureWidget::save(const QString& extension)
{
    const QString path = askSavePath(this, m_stem + "." + extension, "PNG, PDF or CSV (*.png *.pdf *.csv)");
    if (!path.isEmpty()) {
        saveTo(this, path, [content = contentFor(path)](const Job&) { return content.toStdString(); });
    }
}

} // namespace wscope::ui
