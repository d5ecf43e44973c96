#pragma once

#include "core/service/snapshot.h"
#include "ui/widgets/tables/cell_roles.h"

#include <QAbstractTableModel>

namespace wscope::ui {

/// Tensors of a snapshot in the order of a table. Statistics are looked up as rows are painted, so they fill in
/// as the scan goes.
struct TensorRows {
    SnapshotPtr snapshot;
    std::shared_ptr<const StatsCache> stats;
    std::vector<std::uint32_t> tensors;

    /// The leading parts, with their last dot, that every key has.
    std::string_view sharedPrefix() const;
    /// A negative column keeps the natural order. Rows that lack the metric come last either way.
    void sort(int column, Qt::SortOrder order);
    /// With every digit, and a header line.
    std::string asText(char separator, const Job& job) const;
};

class TensorTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Key, DTypeName, Dimensions, Size, Outline, Min, Max, Mean, Std, Zeros, NaN, Inf, L2, ColumnCount };

    using QAbstractTableModel::QAbstractTableModel;

    const TensorRows& rows() const { return *m_rows; }
    void setRows(std::shared_ptr<const TensorRows> rows, std::string hiddenPrefix);
    void setFindings(FindingsPtr findings) { m_findings = std::move(findings); }
    const Tensor& tensorAt(int row) const { return m_rows->snapshot->tensor(m_rows->tensors[row]); }
    static bool needsStats(int column) { return column > Outline; }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QVariant structureCell(int row, int column, int role) const;
    QVariant statsCell(const Tensor& tensor, int column, int role) const;

    std::shared_ptr<const TensorRows> m_rows = std::make_shared<TensorRows>();
    std::string m_hiddenPrefix; // shown once in the header, instead of in every key
    FindingsPtr m_findings;
};

} // namespace wscope::ui
