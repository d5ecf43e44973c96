#pragma once

#include "core/base/checked.h"
#include "core/kernels/simd_products.h"

#include <algorithm>
#include <new>
#include <vector>

namespace wscope::spectra {

/// A vector load that straddles two cache lines takes twice as long.
template <typename T>
struct LineAligned {
    using value_type = T;
    static constexpr std::align_val_t line{64};

    LineAligned() = default;
    template <typename Other>
    explicit LineAligned(const LineAligned<Other>& /*other*/)
    {
    }
    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
    void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values, line); }
    bool operator==(const LineAligned&) const = default;
};

/// A small or thin matrix in memory. Its rows are padded with zeros to the width that products need.
template <typename T>
struct Dense {
    std::size_t rows = 0;
    std::size_t width = 0;
    std::vector<T, LineAligned<T>> values;

    Dense() = default;
    Dense(std::size_t rowCount, std::size_t columns)
        : rows(rowCount), width(roundUp(columns, simd::productWidth)), values(rows * width)
    {
    }

    T& at(std::size_t row, std::size_t column) { return values[row * width + column]; }
    T at(std::size_t row, std::size_t column) const { return values[row * width + column]; }

    /// An empty matrix counts as zeros of any size.
    Dense& operator+=(const Dense& other)
    {
        if (values.empty()) {
            *this = other;
        } else {
            std::ranges::transform(values, other.values, values.begin(), std::plus());
        }
        return *this;
    }
};

/// Adds left × right to `out`.
template <typename T>
void addProduct(const Dense<T>& left, const Dense<T>& right, Dense<T>& out)
{
    simd::addProduct({left.values.data(), left.width, 1}, right.values.data(), out.values.data(),
                     {left.rows, right.rows, right.width});
}

/// leftᵀ × right, for two of one height.
template <typename T>
Dense<T> innerProducts(const Dense<T>& left, const Dense<T>& right)
{
    Dense<T> out(left.width, right.width);
    simd::addProduct({left.values.data(), 1, left.width}, right.values.data(), out.values.data(),
                     {left.width, left.rows, right.width});
    return out;
}

inline Dense<double> widened(const Dense<float>& narrow)
{
    Dense<double> wide(narrow.rows, narrow.width);
    std::ranges::copy(narrow.values, wide.values.begin());
    return wide;
}

} // namespace wscope::spectra
