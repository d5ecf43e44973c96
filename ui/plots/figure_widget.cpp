#include "ui/plots/figure_widget.h"

#include "ui/plots/figure_dialog.h"
#include "ui/widgets/basics.h"

#include <QSvgGenerator>
#include <QtWidgets>
#include <qcustomplot.h>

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

QString FigureWidget::figureTitle() const
{
    QString name = m_name;
    if (name.isEmpty()) {
        name = QString(m_stem).replace('-', ' ');
    }
    // A page is of a higher layer than this, so it offers the names of its models as a property.
    for (const QWidget* outer = this; outer != nullptr; outer = outer->parentWidget()) {
        if (const QVariant models = outer->property("models"); models.isValid()) {
            return name + ": " + models.toString();
        }
    }
    return name;
}

void FigureWidget::askToSave()
{
    new FigureDialog(*this);
}

QByteArray FigureWidget::contentFor(const QString& path, const FigureLayout& layout)
{
    if (path.endsWith(".csv", Qt::CaseInsensitive)) {
        return QByteArray::fromStdString(csv());
    }
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (path.endsWith(".pdf", Qt::CaseInsensitive)) {
        QPdfWriter writer(&buffer);
        writer.setResolution(logicalDpiX());
        writer.setTitle(layout.title);
        writer.setPageSize(
            QPageSize(QSizeF(layout.size) / FigureLayout::pixelsPerInch, QPageSize::Inch, {}, QPageSize::ExactMatch));
        writer.setPageMargins({});
        paintOnPaper(writer, layout);
    } else if (path.endsWith(".svg", Qt::CaseInsensitive)) {
        QSvgGenerator generator;
        generator.setOutputDevice(&buffer);
        generator.setResolution(logicalDpiX());
        generator.setSize(layout.size * logicalDpiX() / FigureLayout::pixelsPerInch);
        generator.setViewBox(QRect({}, generator.size()));
        paintOnPaper(generator, layout);
    } else {
        QImage image = imageOf(layout);
        const int dotsPerMetre = qRound(image.devicePixelRatio() * FigureLayout::pixelsPerInch / 0.0254);
        image.setDotsPerMeterX(dotsPerMetre);
        image.setDotsPerMeterY(dotsPerMetre);
        image.save(&buffer, "PNG");
    }
    return buffer.data();
}

QImage FigureWidget::imageOf(const FigureLayout& layout)
{
    constexpr int scale = 3;
    QImage image(layout.size * scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(scale);
    paintOnPaper(image, layout);
    return image;
}

void FigureWidget::paintOnPaper(QPaintDevice& device, const FigureLayout& layout)
{
    constexpr int margin = 8;
    const QSize onScreen = size();
    {
        const PaperTheme paper;
        const QScopedValueRollback saving(m_beingSaved, true);
        QCPPainter painter(&device);
        const double zoom = device.width() / device.devicePixelRatioF() / layout.size.width();
        painter.scale(zoom, zoom);
        painter.fillRect(QRect({}, layout.size).adjusted(0, 0, 2, 2), Qt::white);
        QRect room = QRect({}, layout.size).adjusted(margin, margin, -margin, -margin);
        QRect used;
        painter.setFont(scaledFont(font(), 1.0, QFont::DemiBold));
        painter.setPen(theme().colour(Tone::Text));
        painter.drawText(room, Qt::AlignTop | Qt::TextWordWrap, layout.title, &used);
        room.setTop(room.top() + (layout.title.isEmpty() ? 0 : used.height() + margin));
        painter.setFont(scaledFont(font(), 0.92));
        painter.setPen(theme().colour(Tone::Muted));
        painter.drawText(room, Qt::AlignBottom | Qt::TextWordWrap, scaleNote(), &used);
        room.setBottom(room.bottom() - used.height());
        restyle(room.size());
        painter.translate(room.topLeft());
        // A figure that cannot be laid out so small is shrunk instead.
        const double fit = std::min({1.0, 1.0 * room.width() / width(), 1.0 * room.height() / height()});
        painter.scale(fit, fit);
        paintFigure(painter);
    }
    restyle(onScreen);
}

void FigureWidget::restyle(const QSize& size)
{
    const QSignalBlocker notByTheUser(this);
    resize(size.expandedTo(minimumSizeHint()));
    QEvent change(QEvent::StyleChange);
    changeEvent(&change);
}

void FigureWidget::paintFigure(QCPPainter& painter)
{
    render(&painter, {}, {}, {}); // Not the read-out or the focus ring.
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
    menu.addAction("Save Figure…", this, &FigureWidget::askToSave);
    menu.exec(event->globalPos());
}

} // namespace wscope::ui
