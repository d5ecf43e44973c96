#include "core/analysis/spectra/streamed_matrix.h"

#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/tensor/reduce.h"
#include "core/tensor/views.h"

#include <cstring>
#include <utility>

namespace wscope::spectra {
namespace {

template <typename T>
struct RowBlock {
    const T* values;
    std::size_t first;
    std::size_t rows;
    std::size_t step;
};

void convert(DType dtype, const std::byte* in, float* out, std::size_t count)
{
    toFloats(dtype, in, out, count);
}

void convert(DType dtype, const std::byte* in, double* out, std::size_t count)
{
    toDoubles(dtype, in, out, count);
}

/// Hands out whole rows, padded with zeros, in blocks that stay in the cache.
template <typename T, typename Visit>
void forEachBlock(const TensorSource& source, std::size_t columns, ElementRange rows, std::size_t blockRows,
                  const Job& job, const Visit& visit)
{
    // Rows that lie a power of two apart would compete for the same few places in the cache.
    const std::size_t step = roundUp(columns, 2 * simd::productWidth) + simd::productWidth;
    const Scratch buffer(blockRows * step * sizeof(T));
    T* block = buffer.as<T>().data();
    for (std::size_t row = 0; row < blockRows; ++row) {
        std::memset(block + row * step + columns, 0, (step - columns) * sizeof(T));
    }
    std::size_t row = 0;
    std::size_t column = 0;
    std::size_t first = rows.first;
    forEachChunk(
        source, {rows.first * columns, rows.count * columns}, job, [&](ElementRange chunk, const std::byte* in) {
            for (std::size_t done = 0; done < chunk.count;) {
                const std::size_t count = std::min<std::size_t>(chunk.count - done, columns - column);
                convert(source.dtype(), in + byteCount(source.dtype(), done), block + row * step + column, count);
                done += count;
                column = (column + count) % columns;
                row += column == 0 ? 1 : 0;
                if (row == blockRows || first + row == rows.end()) {
                    visit(RowBlock<T>{block, first, row, step});
                    first += std::exchange(row, 0);
                }
            }
        });
}

/// Calls `visit` with each block of rows, and with that block times `thin`.
template <typename Visit>
void forEachProduct(const TensorSource& source, ElementRange rows, const Dense<float>& thin, const Job& job,
                    const Visit& visit)
{
    constexpr std::size_t blockRows = 32;
    forEachBlock<float>(source, thin.rows, rows, blockRows, job, [&](const RowBlock<float>& block) {
        Dense<float> product(block.rows, thin.width);
        simd::addProduct({block.values, block.step, 1}, thin.values.data(), product.values.data(),
                         {block.rows, thin.rows, thin.width});
        visit(block, product);
    });
}

} // namespace

StreamedMatrix::StreamedMatrix(const SourcePtr& values, bool transposed)
    : m_source(values), m_rows(values->shape().front()), m_columns(values->elements() / m_rows)
{
    if (transposed) {
        std::swap(m_rows, m_columns);
        m_source = viewSource(values, {m_rows, m_columns}, 0, {1, m_rows});
    }
}

ElementRange StreamedMatrix::rowsIn(ElementRange stretch) const
{
    const std::uint64_t first = roundUp(stretch.first, m_columns) / m_columns;
    return {first, roundUp(stretch.end(), m_columns) / m_columns - first};
}

Dense<float> StreamedMatrix::times(const Dense<float>& thin, const Job& job) const
{
    Dense<float> out(m_rows, thin.width);
    forEachStretch(*m_source, job, [&](ElementRange stretch) {
        forEachProduct(*m_source, rowsIn(stretch), thin, job, [&](const auto& block, const Dense<float>& product) {
            std::ranges::copy(product.values, &out.at(block.first, 0));
        });
    });
    return out;
}

Dense<float> StreamedMatrix::gramTimes(const Dense<float>& thin, const Job& job) const
{
    return reduceStretches<Dense<float>>(m_source->elements(), m_source->readHint(), job, [&](ElementRange stretch) {
        Dense<float> sum(m_columns, thin.width);
        forEachProduct(*m_source, rowsIn(stretch), thin, job, [&](const auto& block, const Dense<float>& product) {
            simd::addProduct({block.values, 1, block.step}, product.values.data(), sum.values.data(),
                             {m_columns, block.rows, thin.width});
        });
        return sum;
    });
}

Dense<double> StreamedMatrix::gramWithin(const Dense<float>& thin, const Job& job) const
{
    return reduceStretches<Dense<double>>(m_source->elements(), m_source->readHint(), job, [&](ElementRange stretch) {
        Dense<double> sum(thin.width, thin.width);
        forEachProduct(*m_source, rowsIn(stretch), thin, job, [&](const auto& /*block*/, const Dense<float>& product) {
            const Dense<double> wide = widened(product);
            sum += innerProducts(wide, wide);
        });
        return sum;
    });
}

Dense<double> StreamedMatrix::gram(const Job& job) const
{
    // There is only one sum, as it may be large, so the threads share it out in bands.
    constexpr std::size_t blockRows = 128;
    constexpr std::size_t bandRows = 2 * simd::productWidth;
    Dense<double> sum(m_columns, m_columns);
    forEachBlock<double>(*m_source, m_columns, {0, m_rows}, blockRows, job, [&](const RowBlock<double>& block) {
        parallelFor(roundUp(m_columns, bandRows) / bandRows, job, [&](std::size_t band) {
            const std::size_t first = band * bandRows;
            const std::size_t end = std::min(first + bandRows, m_columns);
            simd::addProduct({block.values + first, 1, block.step}, block.values, &sum.at(first, 0),
                             {end - first, block.rows, roundUp(end, simd::productWidth), block.step, sum.width});
        });
    });
    return sum;
}

} // namespace wscope::spectra
