#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/kernels/simd_codes.h"
#include "core/quantization/rounding.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/passes.h"
#include "core/tensor/windowed_source.h"

#include <bit>
#include <cmath>
#include <mutex>

namespace wscope::quantization {
namespace {

constexpr float largestFloat8 = 448;
constexpr float largestE2M1 = 6;

void requireFinite(float peak, const std::string& key)
{
    if (!std::isfinite(peak)) {
        throw Error(ErrorKind::Invalid, key, "it holds a NaN or an infinity, so it has no scale to be quantized by",
                    "replace those values, or spare the tensor (--cast KEY=keep)");
    }
}

/// Reads a matrix as float32, some whole rows at a time.
class Rows {
public:
    explicit Rows(const SourcePtr& matrix) : m_source(matrix), m_width(matrix->shape()[1])
    {
        if (const std::uint64_t wanted = matrix->readHint().chunkElements; wanted > 0) {
            m_source = windowedSource(matrix, byteCount(matrix->dtype(), wanted));
        }
    }

    std::uint64_t width() const { return m_width; }

    /// `visit` takes a row's number and its values, which it may change.
    template <typename Visit>
    void forEach(ElementRange rows, const Visit& visit) const
    {
        const DType dtype = m_source->dtype();
        const std::uint64_t step = std::max<std::uint64_t>(chunkElements / m_width, 1);
        const Scratch stored(byteCount(dtype, step * m_width));
        const Scratch values(m_width * sizeof(float));
        for (std::uint64_t first = rows.first; first < rows.end(); first += step) {
            Job::current().throwIfStopped();
            const std::uint64_t count = std::min(step, rows.end() - first);
            m_source->read({first * m_width, count * m_width}, stored.bytes().first(byteCount(dtype, count * m_width)));
            for (std::uint64_t row = 0; row < count; ++row) {
                toFloats(dtype, stored.data() + byteCount(dtype, row * m_width), values.as<float>().data(), m_width);
                visit(first + row, values.as<float>());
            }
        }
    }

private:
    SourcePtr m_source;
    std::uint64_t m_width;
};

class GlobalScaleSource final : public TensorSource {
public:
    GlobalScaleSource(std::vector<SourcePtr> matrices, std::string key)
        : TensorSource(DType::Float32, {1}), m_matrices(std::move(matrices)), m_key(std::move(key))
    {
    }

    void read(ElementRange, std::span<std::byte> out) const override
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_scale) {
            m_scale = measure();
        }
        std::copy_n(reinterpret_cast<const std::byte*>(&*m_scale), out.size(), out.data());
    }

private:
    float measure() const
    {
        float largest = 0;
        for (const SourcePtr& matrix : m_matrices) {
            Rows(matrix).forEach({0, matrix->shape()[0]}, [&](std::uint64_t, std::span<float> row) {
                float peak = 0;
                simd::groupPeaks(row.data(), row.size(), row.size(), &peak);
                requireFinite(peak, m_key);
                largest = std::max(largest, peak);
            });
        }
        const float scale = largestFloat8 * largestE2M1 / largest;
        return std::isfinite(scale) ? scale : 1;
    }

    std::vector<SourcePtr> m_matrices;
    std::string m_key;
    mutable std::mutex m_mutex;
    mutable std::optional<float> m_scale;
};

/// What a matrix's codes and its scales have in common. Each computes the scales for itself, so that either can be
/// read at any range, by any process.
class Scaling {
public:
    Scaling(const SourcePtr& matrix, const Rounding& chosen, SourcePtr globalScale, std::string key)
        : rounding(chosen), rows(matrix), width(chosen.width == 0 ? rows.width() : chosen.width),
          groups(divideRoundingUp(rows.width(), width)), m_global(std::move(globalScale)), m_key(std::move(key)),
          m_weightType(itemSize(matrix->dtype()) == 2 ? matrix->dtype() : DType::Float32)
    {
    }

    DType scaleType() const
    {
        switch (rounding.scale) {
        case ScaleType::Float8:
            return DType::Float8E4M3;
        case ScaleType::PowerOfTwo:
            return DType::Float8E8M0;
        default:
            return m_weightType;
        }
    }

    float global() const
    {
        float scale = 1;
        if (m_global) {
            m_global->read({0, 1}, std::as_writable_bytes(std::span(&scale, 1)));
        }
        return scale;
    }

    /// Turns the blocks' largest magnitudes into their scales, rounded as they will be stored.
    void peaksToScales(std::span<float> peaks, float globalScale) const
    {
        std::ranges::for_each(peaks, [&](float peak) { requireFinite(peak, m_key); });
        if (rounding.scale == ScaleType::PowerOfTwo) {
            std::ranges::transform(peaks, peaks.begin(), powerOfTwoFor);
            return;
        }
        const float factor = rounding.largestLevel / globalScale;
        simd::divideGroups(peaks.data(), peaks.size(), peaks.size(), &factor);
        const Scratch narrow(byteCount(scaleType(), peaks.size()));
        cast(DType::Float32, std::as_bytes(peaks).data(), scaleType(), narrow.data(), peaks.size(), OnOverflow::Clamp);
        toFloats(scaleType(), narrow.data(), peaks.data(), peaks.size());
        std::ranges::replace(peaks, 0.0F, smallScale());
    }

    const Rounding& rounding;
    Rows rows;
    std::uint64_t width;
    std::uint64_t groups;

private:
    /// A quarter of the peak's power of two, or half of it if the peak would round up past E2M1's 6.
    static float powerOfTwoFor(float peak)
    {
        const std::uint32_t exponent = (std::bit_cast<std::uint32_t>(peak) + 0x200000U) >> 23U;
        return exponent > 2 ? std::bit_cast<float>((exponent - 2) << 23U) : 0x1p-127F;
    }

    /// For a block whose scale would be zero, which nothing can be divided by.
    float smallScale() const
    {
        if (rounding.scale == ScaleType::Float8) {
            return 0.125F;
        }
        return m_weightType == DType::Float16 ? 0x1p-24F : std::numeric_limits<float>::min();
    }

    SourcePtr m_global;
    std::string m_key;
    DType m_weightType;
};

using ScalingPtr = std::shared_ptr<const Scaling>;

/// Of the elements of `range`, copies those that lie in `row`, which starts at element `first`.
void copyOverlap(std::span<const std::byte> row, std::uint64_t first, DType dtype, ElementRange range,
                 std::span<std::byte> out)
{
    const std::uint64_t begin = std::max(first, range.first);
    const std::uint64_t end = std::min(first + row.size() / itemSize(dtype), range.end());
    std::copy_n(row.data() + byteCount(dtype, begin - first), byteCount(dtype, end - begin),
                out.data() + byteCount(dtype, begin - range.first));
}

/// The rows of that length that a range touches.
ElementRange rowsOf(ElementRange range, std::uint64_t length)
{
    const std::uint64_t first = range.first / length;
    return {first, range.count == 0 ? 0 : divideRoundingUp(range.end(), length) - first};
}

/// In float32, with values that the stored dtype holds exactly.
class ScaleSource final : public DerivedSource {
public:
    ScaleSource(const SourcePtr& matrix, ScalingPtr scaling)
        : DerivedSource(DType::Float32,
                        {divideRoundingUp(matrix->shape()[0], scaling->rounding.height), scaling->groups}, matrix),
          m_scaling(std::move(scaling))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const Scaling& scaling = *m_scaling;
        const std::uint64_t height = scaling.rounding.height;
        const ElementRange blockRows = rowsOf(range, scaling.groups);
        const std::uint64_t end = std::min(blockRows.end() * height, inner()->shape()[0]);
        const float global = scaling.global();
        std::vector<float> peaks(scaling.groups);
        std::vector<float> rowPeaks(scaling.groups);
        const auto addRow = [&](std::uint64_t row, std::span<float> values) {
            simd::groupPeaks(values.data(), values.size(), scaling.width,
                             (row % height == 0 ? peaks : rowPeaks).data());
            for (std::size_t i = 0; row % height != 0 && i < peaks.size(); ++i) {
                peaks[i] = std::isnan(rowPeaks[i]) ? rowPeaks[i] : std::max(peaks[i], rowPeaks[i]);
            }
            if ((row + 1) % height == 0 || row + 1 == end) {
                scaling.peaksToScales(peaks, global);
                copyOverlap(std::as_bytes(std::span(peaks)), row / height * scaling.groups, dtype(), range, out);
            }
        };
        scaling.rows.forEach({blockRows.first * height, end - std::min(end, blockRows.first * height)}, addRow);
    }

    ReadHint readHint() const override { return {.sequential = inner()->readHint().sequential}; }

private:
    ScalingPtr m_scaling;
};

class CodeSource final : public DerivedSource {
public:
    /// `blockScales` is null where each row has scales of its own.
    CodeSource(DType dtype, std::uint64_t rowLength, const SourcePtr& matrix, ScalingPtr scaling, SourcePtr blockScales)
        : DerivedSource(dtype, {matrix->shape()[0], rowLength}, matrix), m_scaling(std::move(scaling)),
          m_blockScales(std::move(blockScales))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const Scaling& scaling = *m_scaling;
        const float global = scaling.global();
        std::vector<float> scales(scaling.groups);
        const Scratch codes(scaling.rows.width());
        const Scratch packed(byteCount(dtype(), shape()[1]));
        scaling.rows.forEach(rowsOf(range, shape()[1]), [&](std::uint64_t row, std::span<float> values) {
            if (m_blockScales) {
                m_blockScales->read({row / scaling.rounding.height * scales.size(), scales.size()},
                                    std::as_writable_bytes(std::span(scales)));
            } else {
                simd::groupPeaks(values.data(), values.size(), scaling.width, scales.data());
                scaling.peaksToScales(scales, global);
            }
            simd::divideGroups(scales.data(), scales.size(), scales.size(), &global);
            simd::divideGroups(values.data(), values.size(), scaling.width, scales.data());
            round(values, codes.as<std::uint8_t>().data(), packed.as<std::uint8_t>().data());
            copyOverlap(packed.bytes(), row * shape()[1], dtype(), range, out);
        });
    }

    ReadHint readHint() const override { return {.sequential = inner()->readHint().sequential}; }

private:
    void round(std::span<const float> values, std::uint8_t* codes, std::uint8_t* stored) const
    {
        switch (m_scaling->rounding.code) {
        case CodeType::Float8:
            cast(DType::Float32, std::as_bytes(values).data(), dtype(), reinterpret_cast<std::byte*>(stored),
                 values.size(), OnOverflow::Clamp);
            return;
        case CodeType::Int8:
            simd::roundToIntegers(values.data(), stored, values.size(), -128, 127, 0);
            return;
        case CodeType::PackedInt4:
            simd::roundToIntegers(values.data(), codes, values.size(), -8, 7, 8);
            break;
        case CodeType::PackedE2M1:
            simd::roundToE2M1(values.data(), codes, values.size());
            break;
        }
        simd::packNibbles(codes, stored, values.size() / 2);
    }

    ScalingPtr m_scaling;
    SourcePtr m_blockScales;
};

DType storedTypeOf(CodeType code)
{
    constexpr std::array dtypes{DType::Float8E4M3, DType::Int8, DType::Int32, DType::UInt8};
    return dtypes[static_cast<std::size_t>(code)];
}

SourcePtr shapeSource(const Shape& shape)
{
    std::string bytes(reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(shape[0]));
    return denseSource(DType::Int64, {shape.size()}, bytesInMemory("memory", std::move(bytes)));
}

} // namespace

SourcePtr globalScaleOf(std::vector<SourcePtr> matrices, std::string key)
{
    return std::make_shared<GlobalScaleSource>(std::move(matrices), std::move(key));
}

std::vector<StoredPart> quantized(const SourcePtr& matrix, const Rounding& rounding, const SourcePtr& globalScale,
                                  const std::string& key)
{
    const auto scaling = std::make_shared<const Scaling>(matrix, rounding, globalScale, key);
    const SourcePtr scales = std::make_shared<ScaleSource>(matrix, scaling);
    const SourcePtr blockScales =
        rounding.height > 1 ? windowedSource(scales, scaling->groups * sizeof(float)) : nullptr;
    const DType dtype = storedTypeOf(rounding.code);
    const std::uint64_t rowLength = matrix->shape()[1] * rounding.bits() / 8 / itemSize(dtype);
    SourcePtr storedScales = castSource(scales, scaling->scaleType());
    if (rounding.scale == ScaleType::PowerOfTwo) {
        storedScales = reinterpretSource(storedScales, DType::UInt8, scales->shape());
    }
    std::vector<StoredPart> parts{
        {rounding.bits() == 8 ? "weight" : "weight_packed",
         std::make_shared<CodeSource>(dtype, rowLength, matrix, scaling, blockScales)},
        {"weight_scale", storedScales},
    };
    if (rounding.code == CodeType::PackedInt4) {
        parts.push_back({"weight_shape", shapeSource(matrix->shape())});
    }
    if (globalScale) {
        // A source of its own, or writers would take the shared scales for tied tensors.
        parts.push_back({"weight_global_scale", windowedSource(globalScale, sizeof(float))});
    }
    return parts;
}

} // namespace wscope::quantization
