#include "ui/widgets/tables/cell_delegate.h"

#include "ui/base/theme.h"
#include "ui/widgets/tables/cell_roles.h"

#include <QPainter>
#include <QRegularExpression>

namespace wscope::ui {
namespace {

constexpr int padding = 6;
constexpr int markSize = 14;

void paintSketch(QPainter& painter, const QRectF& area, const Sketch& sketch)
{
    const double width = area.width() / Sketch::bins;
    for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
        if (sketch.levels[bin] > 0) {
            const double height = std::max(1.0, sketch.height(bin) * area.height());
            painter.fillRect(QRectF(area.left() + bin * width, area.bottom() - height, width, height),
                             theme().seriesColour(0));
        }
    }
}

void paintText(QPainter& painter, QRect area, const QStyleOptionViewItem& option, const QModelIndex& index)
{
    const auto mark = index.data(Qt::DecorationRole).value<QIcon>();
    if (!mark.isNull()) {
        area.setRight(area.right() - markSize - 4);
    }
    painter.setFont(index.data(Qt::FontRole).value<QFont>().resolve(option.font));
    painter.setPen(theme().colour(static_cast<Tone>(index.data(ToneRole).toInt())));
    const QString text = elidedKey(index.data().toString(), painter.fontMetrics(), area.width());
    QRect used;
    painter.drawText(area, index.data(Qt::TextAlignmentRole).toInt() | Qt::TextSingleLine, text, &used);
    mark.paint(&painter, QRect(used.right() + 5, area.center().y() - markSize / 2 + 1, markSize, markSize));
}

} // namespace

QString elidedKey(const QString& key, const QFontMetrics& metrics, int width)
{
    // The front, the layer's number, the way to the module, the module, and its leaf.
    static const QRegularExpression outline(R"(^(|.*?[a-z])((?:^|\.)\d+\.)(.*?)([^.]+)(\.(?:weight|bias).*|\.[^.]+)$)");
    const QRegularExpressionMatch match =
        metrics.horizontalAdvance(key) > width ? outline.match(key) : QRegularExpressionMatch();
    if (!match.hasMatch()) {
        return metrics.elidedText(key, Qt::ElideMiddle, width);
    }
    QStringList parts = match.capturedTexts().mid(1);
    const auto shorten = [&](int part, int least) {
        const int own = metrics.horizontalAdvance(parts[part]);
        const int room = std::max(least, own - (metrics.horizontalAdvance(parts.join("")) - width) - 1);
        if (room < own) {
            parts[part] = metrics.elidedText(parts[part], Qt::ElideRight, room);
        }
    };
    // A module's name, and most of all its start, is what tells a row from its neighbours, so it gives way last.
    const int dots = metrics.horizontalAdvance("…") + 1;
    shorten(0, width / 3);
    shorten(2, dots);
    shorten(3, metrics.horizontalAdvance(parts[3].left(6)) + dots);
    shorten(0, dots);
    shorten(4, metrics.horizontalAdvance(parts[4].left(2)) + dots);
    return metrics.elidedText(parts.join(""), Qt::ElideRight, width);
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    painter->save();
    painter->setClipRect(option.rect, Qt::IntersectClip); // Stacked accents in a key would spill over other rows.
    if (option.state.testFlag(QStyle::State_Selected)) {
        painter->fillRect(option.rect, theme().selection);
    } else if (option.state.testFlag(QStyle::State_HasFocus)) {
        painter->setPen(theme().colour(Tone::Accent));
        painter->drawRect(option.rect.adjusted(0, 0, -1, -1));
    }
    const QRect area =
        option.rect.adjusted(index.column() == 0 && option.rect.left() > 0 ? 2 : padding, 0, -padding, 0);
    if (const QVariant share = index.data(BarRole); share.isValid()) {
        const double length = share.toDouble() * area.width();
        // A bar of a pixel or two would read as a speck of dirt, so it fades as it shortens.
        painter->fillRect(QRectF(area.right() + 1 - length, area.bottom() - 2, length, 2),
                          translucent(theme().seriesColour(0), std::clamp(length / 6, 0.0, 0.85)));
    }
    if (const QVariant sketch = index.data(SketchRole); sketch.isValid()) {
        paintSketch(*painter, area.adjusted(0, 3, 0, -3), sketch.value<Sketch>());
    } else {
        paintText(*painter, area, option, index);
    }
    painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    return {option.fontMetrics.horizontalAdvance(index.data().toString()) + 2 * padding + 2,
            rowHeight(option.fontMetrics)};
}

} // namespace wscope::ui
