#include "core/analysis/statistics/row_peaks.h"

#include "core/kernels/cast.h"
#include "core/kernels/peaks.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace wscope {
namespace {

/// These bound the memory that a tensor takes while it is scanned.
constexpr std::uint64_t mostRows = 1 << 21;
constexpr std::uint64_t mostColumns = 1 << 17;
/// A shorter last axis is a convolution's kernel.
constexpr std::uint64_t shortestStackedRow = 16;

template <typename T>
std::uint64_t hashOf(std::span<const T> items, std::uint64_t seed = 0)
{
    constexpr std::uint64_t multiplier = 0x9E3779B97F4A7C15;
    const std::string_view bytes(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    return seed * multiplier + std::hash<std::string_view>()(bytes);
}

std::vector<float> floatsOf(DType dtype, const std::vector<std::byte>& patterns)
{
    std::vector<float> values(patterns.size() / itemSize(dtype));
    if (!values.empty()) {
        toFloats(dtype, patterns.data(), values.data(), values.size());
    }
    std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, INFINITY);
    return values;
}

ZeroLines zeroLinesOf(std::span<const float> peaks)
{
    ZeroLines lines;
    std::uint32_t run = 0;
    for (std::uint32_t i = 0; i < peaks.size(); ++i) {
        run = peaks[i] == 0 ? run + 1 : 0;
        lines.count += run > 0 ? 1 : 0;
        if (run > lines.runLength) {
            lines.runLength = run;
            lines.runStart = i + 1 - run;
        }
    }
    return lines;
}

/// Of the values that are not zero; zero if there are none.
float medianOf(std::span<const float> peaks)
{
    std::vector<float> values(peaks.begin(), peaks.end());
    std::erase(values, 0.0F);
    if (values.empty()) {
        return 0;
    }
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// Quantized rows may all reach one limit, and then equal peaks say nothing about the values.
bool isDistinctive(std::span<const float> peaks)
{
    constexpr std::size_t enough = 8;
    const std::span<const float> some = peaks.first(std::min(peaks.size(), 8 * enough));
    return peaks.size() >= 2 * enough && std::set(some.begin(), some.end()).size() >= enough;
}

void note(OddSlices& odd, std::size_t slice)
{
    odd.first = odd.count++ == 0 ? static_cast<std::uint16_t>(slice) : odd.first;
}

void judgeSlices(std::span<const float> peaks, std::size_t slices, RowFigures& figures)
{
    const std::size_t rows = peaks.size() / slices;
    std::vector<float> typical(slices);
    std::unordered_map<std::uint64_t, std::size_t> seen;
    for (std::size_t slice = 0; slice < slices; ++slice) {
        const std::span<const float> own = peaks.subspan(slice * rows, rows);
        typical[slice] = std::ranges::max(own);
        const auto [original, isNew] = seen.emplace(hashOf(own), slice);
        if (!isNew && isDistinctive(own)) {
            if (figures.repeatedSlices.count == 0) {
                figures.originalSlice = static_cast<std::uint16_t>(original->second);
            }
            note(figures.repeatedSlices, slice);
        }
    }
    const float usual = medianOf(typical);
    for (std::size_t slice = 0; slice < slices; ++slice) {
        const std::span<const float> own = peaks.subspan(slice * rows, rows);
        if (typical[slice] < usual / RowFigures::sliceRatio) {
            note(figures.faintSlices, slice);
        } else if (typical[slice] > usual * RowFigures::sliceRatio &&
                   medianOf(own) > figures.typicalPeak * RowFigures::sliceRatio) {
            note(figures.loudSlices, slice);
        }
    }
}

} // namespace

std::uint64_t rowLengthOf(DType dtype, const Shape& shape)
{
    const std::uint64_t elements = elementCount(shape);
    if (!isFloat(dtype) || itemSize(dtype) < 2 || shape.size() < 2 || elements == 0) {
        return 0;
    }
    if (shape.size() == 3 && shape[2] >= shortestStackedRow && elements / shape[2] <= mostRows) {
        return shape[2];
    }
    return shape[0] <= mostRows ? elements / shape[0] : 0;
}

RowPeaks::RowPeaks(const TensorSource& source, ElementRange stretch)
    : m_itemSize(itemSize(source.dtype())), m_rowLength(rowLengthOf(source.dtype(), source.shape()))
{
    if (m_rowLength > 0) {
        m_firstRow = stretch.first / m_rowLength;
        m_rows.resize(((stretch.end() - 1) / m_rowLength + 1 - m_firstRow) * m_itemSize);
        m_columns.resize(source.shape().size() == 2 && m_rowLength <= mostColumns ? m_rowLength * m_itemSize : 0);
    }
}

void RowPeaks::add(ElementRange chunk, const std::byte* data)
{
    if (m_rowLength == 0) {
        return;
    }
    constexpr std::uint64_t sampled = 64;
    m_samples = hashOf(std::span(data, std::min(sampled, chunk.count) * m_itemSize), m_samples);
    // A chunk holds the end of a row, then whole rows, then the start of another.
    for (std::uint64_t at = chunk.first; at < chunk.end();) {
        const std::uint64_t column = at % m_rowLength;
        const std::uint64_t length = std::min(m_rowLength - column, chunk.end() - at);
        const std::uint64_t count = length == m_rowLength ? (chunk.end() - at) / length : 1;
        simd::raisePeaks({.data = data + (at - chunk.first) * m_itemSize,
                          .itemSize = m_itemSize,
                          .count = count,
                          .length = length,
                          .rowPeaks = &m_rows[(at / m_rowLength - m_firstRow) * m_itemSize],
                          .columnPeaks = m_columns.empty() ? nullptr : &m_columns[column * m_itemSize]});
        at += count * length;
    }
}

RowPeaks& RowPeaks::operator+=(const RowPeaks& next)
{
    if (m_rowLength == 0) {
        return *this = next;
    }
    const auto raise = [&](std::byte* peaks, const std::vector<std::byte>& others) {
        std::int64_t largest = 0;
        simd::raisePeaks({.data = others.data(),
                          .itemSize = m_itemSize,
                          .count = 1,
                          .length = others.size() / m_itemSize,
                          .rowPeaks = reinterpret_cast<std::byte*>(&largest),
                          .columnPeaks = peaks});
    };
    const std::size_t offset = (next.m_firstRow - m_firstRow) * m_itemSize;
    m_rows.resize(offset + next.m_rows.size());
    raise(&m_rows[offset], next.m_rows);
    raise(m_columns.data(), next.m_columns);
    m_samples = hashOf(std::span(&next.m_samples, 1), m_samples);
    return *this;
}

RowFigures RowPeaks::figures(const TensorSource& source, const Stats& stats) const
{
    if (m_rowLength == 0) {
        return {};
    }
    const std::vector<float> rows = floatsOf(source.dtype(), m_rows);
    // The mean and std are left out, because their last digits depend on the kind of scan.
    const std::array moments{stats.min + 0.0, stats.max + 0.0, static_cast<double>(stats.zero)};
    RowFigures figures{.fingerprint =
                           hashOf<double>(moments, hashOf<std::byte>(m_columns, hashOf<std::byte>(m_rows, m_samples))),
                       .typicalPeak = medianOf(rows),
                       .faintestPeak = std::ranges::min(rows),
                       .zeroRows = zeroLinesOf(rows),
                       .zeroColumns = zeroLinesOf(floatsOf(source.dtype(), m_columns))};
    if (const Shape& shape = source.shape(); shape.size() == 3 && shape[0] > 1 && shape[0] <= UINT16_MAX) {
        judgeSlices(rows, shape[0], figures);
    }
    return figures;
}

} // namespace wscope
