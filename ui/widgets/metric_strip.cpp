#include "ui/widgets/metric_strip.h"

#include "ui/base/text.h"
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

MetricStrip::MetricStrip(QWidget* parent) : QWidget(parent)
{
    QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

void MetricStrip::setMetrics(std::vector<ShownMetric> metrics)
{
    m_metrics = std::move(metrics);
    setAccessibleName(asText());
    updateGeometry();
    update();
}

QString MetricStrip::valueOf(const QString& label) const
{
    const auto found = std::ranges::find(m_metrics, label, &ShownMetric::label);
    return found == m_metrics.end() ? QString() : found->value;
}

int MetricStrip::heightForWidth(int width) const
{
    return m_metrics.empty() ? cellHeight(font()) : cells(width).back().bottom() + 1;
}

QSize MetricStrip::sizeHint() const
{
    return {200, cellHeight(font())};
}

bool MetricStrip::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const std::vector<QRect> places = cells(width());
        const auto found = std::ranges::find_if(places, [&](const QRect& cell) { return cell.contains(help->pos()); });
        const QString tip = found == places.end() ? QString() : m_metrics[found - places.begin()].toolTip;
        QToolTip::showText(help->globalPos(), plainToolTip(tip), this);
        return true;
    }
    return QWidget::event(event);
}

void MetricStrip::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    const std::vector<QRect> places = cells(width());
    for (std::size_t i = 0; i < places.size(); ++i) {
        painter.setFont(labelFont(font()));
        painter.setPen(theme().colour(Tone::Muted));
        painter.drawText(places[i], Qt::AlignTop | Qt::TextDontClip, m_metrics[i].label);
        painter.setFont(valueFont(font()));
        painter.setPen(theme().colour(m_metrics[i].tone));
        painter.drawText(places[i], Qt::AlignBottom | Qt::TextDontClip, m_metrics[i].value);
    }
}

void MetricStrip::contextMenuEvent(QContextMenuEvent* event)
{
    QMenu menu(this);
    menu.addAction("Copy Metrics", [this] { copyText(asText()); });
    menu.exec(event->globalPos());
}

std::vector<QRect> MetricStrip::cells(int width) const
{
    const QFontMetrics labels(labelFont(font()));
    const QFontMetrics values(valueFont(font()));
    const int height = cellHeight(font());
    std::vector<QRect> places;
    QPoint corner;
    for (const ShownMetric& metric : m_metrics) {
        const int needed = std::max(labels.horizontalAdvance(metric.label), values.horizontalAdvance(metric.value));
        if (corner.x() > 0 && corner.x() + needed > width) {
            corner = {0, corner.y() + height + rowGap};
        }
        places.emplace_back(corner, QSize(needed, height));
        corner.rx() += needed + columnGap;
    }
    return places;
}

QString MetricStrip::asText() const
{
    QStringList lines;
    for (const ShownMetric& metric : m_metrics) {
        lines << metric.label + "\t" + QString(metric.value).replace(u'−', '-');
    }
    return lines.join('\n');
}

} // namespace wscope::ui
