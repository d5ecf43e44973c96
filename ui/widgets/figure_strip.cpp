#include "ui/widgets/figure_strip.h"

#include "ui/support/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr int columnGap = 22;
constexpr int rowGap = 6;

QFont labelFont(const QFont& font)
{
    return scaledFont(font, 0.9);
}

QFont valueFont(const QFont& font)
{
    return scaledFont(font, 1.12);
}

int cellHeight(const QFont& font)
{
    return QFontMetrics(labelFont(font)).height() + QFontMetrics(valueFont(font)).height() + 2;
}

} // namespace

FigureStrip::FigureStrip(QWidget* parent) : QWidget(parent)
{
    QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

void FigureStrip::setFigures(std::vector<ShownFigure> figures)
{
    m_figures = std::move(figures);
    setAccessibleName(asText());
    updateGeometry();
    update();
}

QString FigureStrip::valueOf(const QString& label) const
{
    const auto found = std::ranges::find(m_figures, label, &ShownFigure::label);
    return found == m_figures.end() ? QString() : found->value;
}

int FigureStrip::heightForWidth(int width) const
{
    return m_figures.empty() ? cellHeight(font()) : cells(width).back().bottom() + 1;
}

QSize FigureStrip::sizeHint() const
{
    return {200, cellHeight(font())};
}

bool FigureStrip::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const std::vector<QRect> places = cells(width());
        const auto found = std::ranges::find_if(places, [&](const QRect& cell) { return cell.contains(help->pos()); });
        const QString tip = found == places.end() ? QString() : m_figures[found - places.begin()].toolTip;
        QToolTip::showText(help->globalPos(), plainToolTip(tip), this);
        return true;
    }
    return QWidget::event(event);
}

void FigureStrip::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    const std::vector<QRect> places = cells(width());
    for (std::size_t i = 0; i < places.size(); ++i) {
        painter.setFont(labelFont(font()));
        painter.setPen(theme().colour(Tone::Muted));
        painter.drawText(places[i], Qt::AlignTop | Qt::TextDontClip, m_figures[i].label);
        painter.setFont(valueFont(font()));
        painter.setPen(theme().colour(m_figures[i].tone));
        painter.drawText(places[i], Qt::AlignBottom | Qt::TextDontClip, m_figures[i].value);
    }
}

void FigureStrip::contextMenuEvent(QContextMenuEvent* event)
{
    QMenu menu(this);
    menu.addAction("Copy Figures", [this] { copyText(asText()); });
    menu.exec(event->globalPos());
}

std::vector<QRect> FigureStrip::cells(int width) const
{
    const QFontMetrics labels(labelFont(font()));
    const QFontMetrics values(valueFont(font()));
    const int height = cellHeight(font());
    std::vector<QRect> places;
    QPoint corner;
    for (const ShownFigure& figure : m_figures) {
        const int needed = std::max(labels.horizontalAdvance(figure.label), values.horizontalAdvance(figure.value));
        if (corner.x() > 0 && corner.x() + needed > width) {
            corner = {0, corner.y() + height + rowGap};
        }
        places.emplace_back(corner, QSize(needed, height));
        corner.rx() += needed + columnGap;
    }
    return places;
}

QString FigureStrip::asText() const
{
    QStringList lines;
    for (const ShownFigure& figure : m_figures) {
        lines << figure.label + "\t" + QString(figure.value).replace(u'−', '-');
    }
    return lines.join('\n');
}

} // namespace wscope::ui
