#pragma once

#include <QStyledItemDelegate>

namespace wscope::ui {

/// Shortened around a layer's number and a module's name, which are often all that tells two rows apart.
QString elidedKey(const QString& key, const QFontMetrics& metrics, int width);

/// Paints the roles of CellRole. A row's mark follows its text, so that names stay in line.
class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

    static int rowHeight(const QFontMetrics& metrics) { return metrics.height() + 8; }
};

} // namespace wscope::ui
