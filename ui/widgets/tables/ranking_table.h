#pragma once

#include "core/service/ranking.h"
#include "ui/widgets/lazy_view.h"

#include <QList>

namespace wscope::ui {

class ListTableModel;
class TableView;

/// A table that a job fills, and that sorts by the column whose heading is clicked.
class RankingTable : public LazyView {
    Q_OBJECT

public:
    enum class Content { Text, Index, Number };
    struct Column {
        QString title;
        Content content = Content::Number;
        QString sample = "−0.0008888"; // the widest text; empty for the column that stretches
    };
    using Source = std::function<Ranking(const Job&)>;

    /// At first the largest value of `sortedColumn` is on top.
    RankingTable(const QString& name, std::vector<Column> columns, int sortedColumn);

    /// A null source clears the table. With `sameSubject`, only the numbers have moved on.
    void setSource(Source source, bool sameSubject = false);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    using RankingPtr = std::shared_ptr<const Ranking>;

    void showRows();
    void saveAsCsv();

    std::vector<Column> m_columns;
    Source m_source;
    RankingPtr m_ranking;
    std::vector<std::size_t> m_order;
    int m_revision = 0; // of the source
    int m_rankedRevision = -1;
    ListTableModel* m_model;
    TableView* m_table;
};

} // namespace wscope::ui
