#pragma once

#include <QTableView>

class QMenu;

namespace wscope::ui {

/// A table of whole rows of one height, which stays quick at any length. One column takes the spare width.
class TableView : public QTableView {
    Q_OBJECT

public:
    /// Each sample is the widest text that its column should hold. An empty one marks the column that stretches.
    TableView(const QString& name, QAbstractItemModel* model, const QStringList& samples);

    /// Ascending.
    std::vector<int> selectedRowNumbers() const;
    /// Replaces copying the text as it is shown.
    void setCopier(std::function<void()> copy) { m_copy = std::move(copy); }
    void setStretchMinimum(int width) { m_stretchMinimum = width; }

signals:
    /// A double click, or Enter.
    void rowActivated(int row);
    /// Lets the owner add to the context menu.
    void menuOpening(QMenu& menu, int row);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void copyShownText() const;

    std::function<void()> m_copy;
    int m_stretching;
    int m_stretchMinimum = 120;
};

} // namespace wscope::ui
