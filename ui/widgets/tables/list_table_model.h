#pragma once

#include "ui/base/theme.h"

#include <QAbstractTableModel>

namespace wscope::ui {

/// A read-only table whose cells are worked out as they are painted, so its length costs nothing.
class ListTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    struct Heading {
        QString title;
        bool numeric = false;
    };
    struct Text {
        QString text;
        Tone tone = Tone::Text;
        QString toolTip; // if it is not the text
    };
    /// Gives a whole row, one Text for each heading.
    using RowAt = std::function<std::vector<Text>(std::size_t)>;

    ListTableModel(std::vector<Heading> headings, QObject* parent);

    void setRows(std::size_t count, RowAt rowAt);
    void setTitle(int column, const QString& title);
    void clear() { setRows(0, {}); }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Heading> m_headings;
    std::size_t m_count = 0;
    RowAt m_rowAt;
};

} // namespace wscope::ui
