#include "ui/plots/code_plot.h"

#include "core/base/numbers.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <qcustomplot.h>

namespace wscope::ui {

CodePlot::CodePlot(QWidget* parent) : Plot(Qt::Horizontal, parent)
{
    setAccessibleName("Use of the codes");
    canvas().xAxis->setLabel("code, before its scale");
    canvas().yAxis->setLabel("% of the weights");
    addPainter([this](QPainter& painter) { paintBars(painter); });
}

void CodePlot::setUsage(CodeUsage usage)
{
    m_usage = std::move(usage);
    resetView();
}

std::string CodePlot::csv() const
{
    std::string text = "code,count\n";
    for (const CodeUsage::Level& level : m_usage.levels) {
        text += formatExact(level.value) + "," + std::to_string(level.count) + "\n";
    }
    return text;
}

QString CodePlot::readOutAt(const QPoint& point) const
{
    const auto position = static_cast<std::size_t>(std::lround(canvas().xAxis->pixelToCoord(point.x())));
    if (position >= m_usage.levels.size() || !canvas().axisRect()->rect().contains(point)) {
        return {};
    }
    const CodeUsage::Level& level = m_usage.levels[position];
    return "Code " + numberText(level.value) + "\n" +
           dotted({countText(level.count, "weight"), toQt(formatShare(percentAt(position) / 100))});
}

void CodePlot::resetView()
{
    canvas().xAxis->setRange(-1, std::max(1.0, static_cast<double>(m_usage.levels.size())));
    redraw();
}

void CodePlot::draw()
{
    constexpr std::size_t mostTicks = 16;
    const std::size_t count = m_usage.levels.size();
    const std::size_t step = count <= mostTicks ? 1 : (count + 7) / 8;
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    double tallest = 0;
    for (std::size_t i = 0; i < count; ++i) {
        tallest = std::max(tallest, percentAt(i));
        // Counted from the middle, so that zero has a tick.
        if (i % step == count / 2 % step || i == 0 || i + 1 == count) {
            const bool crowdsAnEnd = i != 0 && i + 1 != count && 2 * std::min(i, count - 1 - i) < step;
            ticker->addTick(static_cast<double>(i), crowdsAnEnd ? QString() : numberText(m_usage.levels[i].value, 3));
        }
    }
    canvas().xAxis->setTicker(ticker);
    canvas().yAxis->ticker()->setTickCount(4);
    canvas().yAxis->setRange(0, tallest > 0 ? 1.1 * tallest : 1);
}

double CodePlot::percentAt(std::size_t position) const
{
    return 100 * static_cast<double>(m_usage.levels[position].count) / static_cast<double>(m_usage.total);
}

void CodePlot::paintBars(QPainter& painter) const
{
    constexpr double lowestBar = 2; // so that a rare code differs from an unused one
    const QRect area = canvas().axisRect()->rect();
    const double half = m_usage.levels.size() > 64 ? 0.5 : 0.4;
    painter.setClipRect(area);
    for (std::size_t i = 0; i < m_usage.levels.size(); ++i) {
        const double left = canvas().xAxis->coordToPixel(static_cast<double>(i) - half);
        const double right = canvas().xAxis->coordToPixel(static_cast<double>(i) + half);
        const double bottom = area.bottom() + 1;
        const double top = std::min(canvas().yAxis->coordToPixel(percentAt(i)), bottom - lowestBar);
        if (m_usage.levels[i].count > 0) {
            painter.fillRect(QRectF(QPointF(left, top), QPointF(right, bottom)), theme().seriesColour(0));
        }
    }
}

} // namespace wscope::ui
