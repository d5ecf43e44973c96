#pragma once

#include <algorithm>
#include <cmath>
#include <compare>

namespace wscope {

/// A number with a double's digits and no limit to its exponent, which the squares of float64 values need.
/// `long double` would do on x86, but on Apple's processors it is a plain double.
class Wide {
public:
    Wide() = default;

    /// Stands for digits · 2^scale.
    Wide(double digits, int scale = 0) : m_digits(digits), m_scale(scale)
    {
        if (digits == 0 || !std::isfinite(digits)) {
            m_scale = 0;
        } else if (std::abs(digits) > safelyMultiplied || std::abs(digits) < 1 / safelyMultiplied) {
            m_digits = std::frexp(digits, &scale);
            m_scale += scale;
        }
    }

    double digits() const { return m_digits; }
    int scale() const { return m_scale; }
    /// Infinite or zero if a double cannot hold it.
    double value() const { return at(0); }

    Wide root() const { return {std::sqrt(at(m_scale - m_scale % 2)), m_scale / 2}; }

    Wide& operator+=(Wide other) { return *this = *this + other; }

    friend Wide operator+(Wide a, Wide b)
    {
        if (a.m_digits == 0 || b.m_digits == 0) {
            return a.m_digits == 0 ? b : a;
        }
        const int scale = std::max(a.m_scale, b.m_scale);
        return {a.at(scale) + b.at(scale), scale};
    }

    friend Wide operator-(Wide a, Wide b) { return a + Wide(-b.m_digits, b.m_scale); }
    friend Wide operator*(Wide a, Wide b) { return {a.m_digits * b.m_digits, a.m_scale + b.m_scale}; }
    friend Wide operator/(Wide a, Wide b) { return {a.m_digits / b.m_digits, a.m_scale - b.m_scale}; }
    friend std::partial_ordering operator<=>(Wide a, Wide b) { return (a - b).m_digits <=> 0.0; }
    friend bool operator==(Wide a, Wide b) { return std::is_eq(a <=> b); }

private:
    static constexpr double safelyMultiplied = 0x1p450;

    double at(int scale) const { return scale == m_scale ? m_digits : std::ldexp(m_digits, m_scale - scale); }

    double m_digits = 0;
    int m_scale = 0;
};

} // namespace wscope
