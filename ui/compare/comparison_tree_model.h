#pragma once

#include "ui/compare/comparison_session.h"
#include "ui/keys/key_tree_model.h"
#include "ui/widgets/tables/list_table_model.h"

namespace wscope::ui {

QString statusText(Status status);
Tone toneOf(Status status);
/// One side of a pair, for a table of how keys were matched.
ListTableModel::Text matchText(const Tensor* tensor);

/// What one row of a comparison's tree sums up.
struct Changes {
    std::uint32_t pairs = 0;
    std::uint32_t differing = 0;
    std::optional<Status> status; // if they all have the same
    bool pending = false;
    Difference difference;
    int rank = 0; // of what `difference` covers: 2 for weights, 1 for moments, 0 for anything else

    Changes& operator+=(const Changes& other);
};

struct ComparisonTree {
    ComparisonStatePtr state;
    KeyTreePtr keys; // its items are pairs
    std::shared_ptr<const std::vector<Changes>> changes;
    double largestChange = 0; // among the finite relative L2 distances; a full bar
};

ComparisonTree withChanges(ComparisonStatePtr state, KeyTreePtr keys);

class ComparisonTreeModel : public KeyTreeModel {
    Q_OBJECT

public:
    enum Column { KeyColumn, LeftColumn, RightColumn, StatusColumn, ChangeColumn };

    explicit ComparisonTreeModel(QObject* parent = nullptr);

    const ComparisonTree& content() const { return m_content; }
    void setContent(ComparisonTree content);

protected:
    QVariant cell(KeyTree::NodeId node, int column, int role) const override;
    bool isNumeric(int column) const override { return column == ChangeColumn; }

private:
    QString textOf(KeyTree::NodeId node, int column) const;

    ComparisonTree m_content;
};

} // namespace wscope::ui
