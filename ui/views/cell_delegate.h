#pragma once

#include <QStyledItemDelegate>

namespace wscope::ui {

/// Paints the roles of CellRole. A row's mark follows its text, so that names stay in line.
class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

    static int rowHeight(const QFontMetrics& metrics) { return metrics.height() + 8; }
};

} // namespace wscope::ui
