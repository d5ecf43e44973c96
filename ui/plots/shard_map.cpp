#include "ui/plots/shard_map.h"

#include "core/base/text.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <QPainter>
#include <fmt/format.h>

namespace wscope::ui {
namespace {

/// The axes along which some piece is shorter than the tensor, and then the others.
std::vector<std::size_t> axesBySplitting(const Shape& shape, const std::vector<Placement>& placements)
{
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_partition(axes, [&](std::size_t axis) {
        return std::ranges::any_of(placements, [&](const Placement& piece) { return piece.sizes[axis] < shape[axis]; });
    });
    return axes;
}

QString ownerOf(const Placement& placement)
{
    const QString file = oneLine(placement.file).section('/', -1);
    return dotted({placement.rank ? QString("rank %1").arg(*placement.rank) : QString(), file});
}

} // namespace

QString partText(const Placement& placement, const Shape& shape)
{
    if (placement.flat && placement.flat->count < elementCount(shape)) {
        return "elements " + integerText(placement.flat->first) + "–" + integerText(placement.flat->end() - 1);
    }
    if (placement.sizes.size() != shape.size() || placement.sizes == shape) {
        return "all of it";
    }
    QStringList slices;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::uint64_t first = placement.offsets[axis];
        const bool whole = placement.sizes[axis] == shape[axis];
        slices << (whole ? ":" : QString("%1:%2").arg(first).arg(first + placement.sizes[axis]));
    }
    return "[" + slices.join(", ") + "]";
}

ShardMap::ShardMap(QWidget* parent) : FigureWidget(parent), m_placements(std::make_shared<std::vector<Placement>>())
{
    setAccessibleName("Shards");
    setMinimumHeight(110);
}

void ShardMap::setPlacements(Shape shape, std::shared_ptr<const std::vector<Placement>> placements)
{
    m_shape = std::move(shape);
    m_placements = std::move(placements);
    m_rowAxis.reset();
    m_columnAxis.reset();
    const auto isBox = [this](const Placement& piece) { return !piece.flat && piece.sizes.size() == m_shape.size(); };
    if (!m_shape.empty() && std::ranges::all_of(*m_placements, isBox)) {
        const std::vector<std::size_t> axes = axesBySplitting(m_shape, *m_placements);
        m_columnAxis = axes.size() > 1 ? std::max(axes[0], axes[1]) : 0;
        m_rowAxis = axes.size() > 1 ? std::optional(std::min(axes[0], axes[1])) : std::nullopt;
    }
    update();
}

std::string ShardMap::csv() const
{
    std::string text = "rank,file,part,offset,bytes\n";
    for (const Placement& piece : *m_placements) {
        text += fmt::format("{},{},{},{},{}\n", piece.rank ? std::to_string(*piece.rank) : "", csvText(piece.file),
                            csvText(partText(piece, m_shape).toStdString()), piece.fileOffset, piece.bytes);
    }
    return text;
}

QString ShardMap::readOutAt(const QPoint& point) const
{
    const auto found =
        std::ranges::find_if(*m_placements, [&](const Placement& piece) { return rectOf(piece).contains(point); });
    if (found == m_placements->end()) {
        return {};
    }
    return ownerOf(*found) + "\n" + dotted({partText(*found, m_shape), bytesText(found->bytes)});
}

void ShardMap::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().base);
    if (m_placements->empty() || elementCount(m_shape) == 0) {
        return;
    }
    paintAxes(painter);
    for (std::size_t position = 0; position < m_placements->size(); ++position) {
        const Placement& piece = (*m_placements)[position];
        const QColor colour = theme().seriesColour(piece.rank ? static_cast<std::size_t>(*piece.rank) : position);
        const QRectF box = rectOf(piece);
        painter.fillRect(box, theme().base);
        painter.fillRect(box, translucent(colour, 0.3));
        if (box.height() >= fontMetrics().height() && box.width() > 40) {
            painter.setPen(QPen(theme().base, 2));
            painter.drawRect(box);
            painter.setPen(theme().colour(Tone::Text));
            painter.drawText(
                box, Qt::AlignCenter,
                fontMetrics().elidedText(ownerOf(piece), Qt::ElideRight, static_cast<int>(box.width()) - 6));
        }
    }
}

QRectF ShardMap::area() const
{
    const int line = fontMetrics().height();
    return rect().adjusted(line + 18, line + 16, -16, -12);
}

QRectF ShardMap::rectOf(const Placement& placement) const
{
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
        return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
    };
    const auto along = [&](std::optional<std::size_t> axis) {
        return axis ? std::pair(share(placement.offsets[*axis], m_shape[*axis]),
                                share(placement.sizes[*axis], m_shape[*axis]))
                    : std::pair(0.0, 1.0);
    };
    const std::uint64_t elements = elementCount(m_shape);
    const auto [top, tall] = along(m_rowAxis);
    const auto [left, wide] =
        placement.flat ? std::pair(share(placement.flat->first, elements), share(placement.flat->count, elements))
                       : along(m_columnAxis);
    const QRectF all = area();
    return {all.left() + left * all.width(), all.top() + top * all.height(), wide * all.width(), tall * all.height()};
}

void ShardMap::paintAxes(QPainter& painter) const
{
    const auto titleOf = [this](std::size_t axis) {
        return QString("axis %1 · length %2").arg(axis).arg(integerText(m_shape[axis]));
    };
    const QRectF all = area();
    painter.save();
    painter.setPen(theme().colour(Tone::Muted));
    painter.drawText(QRectF(all.left(), 0, all.width(), all.top() - 4), Qt::AlignHCenter | Qt::AlignBottom,
                     m_columnAxis ? titleOf(*m_columnAxis)
                                  : countText(elementCount(m_shape), "element") + ", flattened");
    if (m_rowAxis) {
        painter.rotate(-90);
        painter.drawText(QRectF(-all.bottom(), 0, all.height(), all.left() - 4), Qt::AlignHCenter | Qt::AlignBottom,
                         titleOf(*m_rowAxis));
    }
    painter.restore();
}

} // namespace wscope::ui
