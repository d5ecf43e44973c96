#pragma once

#include "core/analysis/statistics/stats.h"
#include "core/tensor/tensor_source.h"

namespace wscope {

/// The elements in one row of RowFigures: the last axis of a matrix or of a stack of matrices, and otherwise all
/// that lies under one index of the first axis. Zero if the tensor has no row figures.
std::uint64_t rowLengthOf(DType dtype, const Shape& shape);

/// The largest magnitude in each row and column of a stretch, from which a tensor's RowFigures follow.
class RowPeaks {
public:
    RowPeaks() = default;
    RowPeaks(const TensorSource& source, ElementRange stretch);

    /// Takes the stretch's chunks in order.
    void add(ElementRange chunk, const std::byte* data);
    /// Joins the stretch that follows this one.
    RowPeaks& operator+=(const RowPeaks& next);

    /// For the whole tensor, whose other figures are `stats`.
    RowFigures figures(const TensorSource& source, const Stats& stats) const;

private:
    std::size_t m_itemSize = 0;
    std::uint64_t m_rowLength = 0;
    std::uint64_t m_firstRow = 0;
    std::uint64_t m_samples = 0; // a hash of the first bytes of each chunk
    std::vector<std::byte> m_rows;
    std::vector<std::byte> m_columns;
};

} // namespace wscope
