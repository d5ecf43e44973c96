#include "ui/widgets/share_bar.h"

#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <QPainter>
#include <QPainterPath>

namespace wscope::ui {
namespace {

constexpr int barHeight = 8;
constexpr int gap = 5;
constexpr int swatchWidth = 13;

QString legendText(const ShareBar::Share& share)
{
    return share.label + " " + bytesText(share.bytes);
}

} // namespace

ShareBar::ShareBar(QString title, QWidget* parent) : QWidget(parent), m_title(std::move(title))
{
    QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

void ShareBar::setShares(std::vector<Share> shares)
{
    std::erase_if(shares, [](const Share& share) { return share.bytes == 0; });
    m_shares = std::move(shares);
    QStringList spoken{m_title};
    for (const Share& share : m_shares) {
        spoken << legendText(share);
    }
    setAccessibleName(spoken.join(", "));
    updateGeometry();
    update();
}

int ShareBar::heightForWidth(int width) const
{
    return m_shares.empty() ? 2 * (fontMetrics().height() + gap) + barHeight : legendCells(width).back().bottom() + 1;
}

void ShareBar::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().colour(Tone::Muted));
    painter.drawText(rect(), Qt::AlignTop, m_title);
    painter.setPen(theme().colour(Tone::Text));
    const std::vector<QRect> cells = legendCells(width());
    for (std::size_t i = 0; i < cells.size(); ++i) {
        painter.fillRect(cells[i].left(), cells[i].center().y() - 3, 8, 8, theme().seriesColour(i));
        painter.drawText(cells[i].adjusted(swatchWidth, 0, 0, 0), Qt::TextDontClip, legendText(m_shares[i]));
    }
    paintBar(painter);
}

void ShareBar::paintBar(QPainter& painter) const
{
    const QRectF bar(0, fontMetrics().height() + gap, width(), barHeight);
    QPainterPath outline;
    outline.addRoundedRect(bar, 3, 3);
    painter.setClipPath(outline);
    double total = 0;
    for (const Share& share : m_shares) {
        total += static_cast<double>(share.bytes);
    }
    double left = 0;
    for (std::size_t i = 0; i < m_shares.size(); ++i) {
        const double length = (bar.width() + 2) * static_cast<double>(m_shares[i].bytes) / total;
        painter.fillRect(QRectF(left, bar.top(), std::max(length - 2, 1.0), barHeight), theme().seriesColour(i));
        left += length;
    }
}

std::vector<QRect> ShareBar::legendCells(int width) const
{
    const int line = fontMetrics().height();
    std::vector<QRect> cells;
    QPoint corner(0, line + barHeight + 2 * gap);
    for (const Share& share : m_shares) {
        const int needed = swatchWidth + fontMetrics().horizontalAdvance(legendText(share));
        if (corner.x() > 0 && corner.x() + needed > width) {
            corner = {0, corner.y() + line + 2};
        }
        cells.emplace_back(corner, QSize(needed, line));
        corner.rx() += needed + 14;
    }
    return cells;
}

} // namespace wscope::ui
