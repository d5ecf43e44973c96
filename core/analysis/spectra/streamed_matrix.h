#pragma once

#include "core/analysis/spectra/dense.h"
#include "core/base/job.h"
#include "core/tensor/tensor_source.h"

namespace wscope::spectra {

/// A tensor as a matrix A, flattened after its first axis. Each product reads it once, a few rows at a time.
class StreamedMatrix {
public:
    /// The tensor has at least one element.
    StreamedMatrix(const SourcePtr& values, bool transposed);

    std::size_t rows() const { return m_rows; }
    std::size_t columns() const { return m_columns; }

    /// A × thin.
    Dense<float> times(const Dense<float>& thin, const Job& job) const;
    /// Aᵀ × A × thin.
    Dense<float> gramTimes(const Dense<float>& thin, const Job& job) const;
    /// (A × thin)ᵀ × (A × thin).
    Dense<double> gramWithin(const Dense<float>& thin, const Job& job) const;
    /// The lower triangle of Aᵀ × A.
    Dense<double> gram(const Job& job) const;

private:
    /// The rows that start inside a stretch of elements.
    ElementRange rowsIn(ElementRange stretch) const;

    SourcePtr m_source;
    std::size_t m_rows;
    std::size_t m_columns;
};

} // namespace wscope::spectra
