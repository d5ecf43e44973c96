#pragma once

#include "core/service/snapshot.h"
#include "ui/keys/key_tree_model.h"

namespace wscope::ui {

/// What one row of the tree sums up.
struct Totals {
    std::uint64_t elements = 0;
    std::uint64_t bytes = 0;
    std::uint32_t tensors = 0;
    std::uint32_t values = 0;
    /// A tensor whose dtype or scheme all the others share, companions aside. Null if they differ.
    const Tensor* typical = nullptr;
    std::uint32_t companions = 0; // of `tensors`
    Severity worst = Severity::Note;
    bool edited = false;

    Totals& operator+=(const Totals& other);
};

/// A snapshot's tree with its totals, made in a job and swapped in whole.
struct CheckpointTree {
    SnapshotPtr snapshot;
    KeyTreePtr keys;
    std::shared_ptr<const std::vector<Totals>> totals;
};

CheckpointTree withTotals(SnapshotPtr snapshot, KeyTreePtr keys, const Findings& findings);

class CheckpointTreeModel : public KeyTreeModel {
    Q_OBJECT

public:
    enum Column { KeyColumn, DTypeColumn, ShapeColumn, SizeColumn };

    explicit CheckpointTreeModel(QObject* parent = nullptr);

    const CheckpointTree& content() const { return m_content; }
    void setContent(CheckpointTree content);
    bool isWorthOpening(KeyTree::NodeId node) const override;

protected:
    QVariant cell(KeyTree::NodeId node, int column, int role) const override;
    bool isNumeric(int column) const override { return column == SizeColumn; }

private:
    QString textOf(KeyTree::NodeId node, int column) const;

    CheckpointTree m_content;
};

/// The icon for a row that has a finding or was edited, or nothing.
QVariant markOf(Severity worst, bool edited);

} // namespace wscope::ui
