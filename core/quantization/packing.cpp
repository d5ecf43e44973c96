#include "core/quantization/packing.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/kernels/simd_codes.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/views.h"
#include "core/tensor/windowed_source.h"

#include <array>

namespace wscope::quantization {
namespace {

Shape withAxis(Shape shape, std::size_t fromEnd, std::uint64_t size)
{
    shape[shape.size() - fromEnd] = size;
    return shape;
}

class RowFields final : public DerivedSource {
public:
    RowFields(const SourcePtr& packed, Shape fieldShape, unsigned bits, bool highFirst)
        : DerivedSource(DType::UInt8, std::move(fieldShape),
                        reinterpretSource(packed, DType::UInt8, {packed->bytes()})),
          m_bits(bits), m_highFirst(highFirst), m_columns(shape().back()),
          m_rowBytes(elements() == 0 ? 0 : packed->bytes() / (elements() / m_columns))
    {
        // Rows with no padding form one stream, which takes fewer reads.
        if (m_rowBytes * 8 == m_columns * bits) {
            m_columns = elements();
        }
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        for (std::uint64_t at = range.first; at < range.end();) {
            const std::uint64_t column = at % m_columns;
            const std::uint64_t count = std::min(m_columns - column, range.end() - at);
            readRun(at / m_columns * m_rowBytes * 8 + column * m_bits, count,
                    reinterpret_cast<std::uint8_t*>(out.data()) + (at - range.first));
            at += count;
        }
    }

private:
    void readRun(std::uint64_t firstBit, std::uint64_t count, std::uint8_t* codes) const
    {
        const std::uint64_t skipped = firstBit % 8;
        const std::uint64_t size = divideRoundingUp(skipped + count * m_bits, 8);
        const Scratch buffer(size + 1);
        inner()->read({firstBit / 8, size}, buffer.bytes().first(size));
        const std::span<std::uint8_t> stream = buffer.as<std::uint8_t>();
        stream[size] = 0;
        const auto fieldAt = [&](std::uint64_t i) {
            const std::uint64_t bit = (skipped + i * m_bits) ^ (m_highFirst ? 4U : 0U);
            const unsigned pair = stream[bit / 8] | static_cast<unsigned>(stream[bit / 8 + 1]) << 8U;
            return static_cast<std::uint8_t>(pair >> (bit % 8) & ((1U << m_bits) - 1));
        };
        std::uint64_t done = 0;
        if (m_bits == 8) {
            std::copy_n(stream.data(), count, codes);
            return;
        }
        if (m_bits == 4) {
            if (skipped > 0) {
                codes[done++] = fieldAt(0);
            }
            const std::uint64_t pairs = (count - done) / 2;
            simd::unpackNibbles(stream.data() + done, codes + done, pairs, m_highFirst);
            done += 2 * pairs;
        }
        for (; done < count; ++done) {
            codes[done] = fieldAt(done);
        }
    }

    unsigned m_bits;
    bool m_highFirst;
    std::uint64_t m_columns;
    std::uint64_t m_rowBytes;
};

class ColumnFields final : public DerivedSource {
public:
    ColumnFields(const SourcePtr& words, unsigned bits, std::uint64_t rows, bool awqOrder)
        : DerivedSource(DType::UInt8, withAxis(words->shape(), 2, rows), words), m_bits(bits), m_rows(rows),
          m_wordRows(words->shape()[words->shape().size() - 2]), m_awqOrder(awqOrder)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::uint64_t width = shape().back();
        for (std::uint64_t at = range.first; at < range.end();) {
            const std::uint64_t count = std::min(width - at % width, range.end() - at);
            readRun(at / width, {at % width, count}, reinterpret_cast<std::uint8_t*>(out.data()) + (at - range.first));
            at += count;
        }
    }

private:
    void readRun(std::uint64_t stackedRow, ElementRange columns, std::uint8_t* codes) const
    {
        constexpr std::array<std::uint64_t, 8> awqPlaces{0, 4, 1, 5, 2, 6, 3, 7};
        const std::uint64_t row = stackedRow % m_rows;
        const std::uint64_t bit = (m_awqOrder ? row - row % 8 + awqPlaces[row % 8] : row) * m_bits;
        const std::uint64_t first = (stackedRow / m_rows * m_wordRows + bit / 32) * shape().back() + columns.first;
        const auto shift = static_cast<unsigned>(bit % 32);
        const Scratch buffer(columns.count * sizeof(std::uint32_t));
        const std::span<std::uint32_t> words = buffer.as<std::uint32_t>();
        inner()->read({first, columns.count}, buffer.bytes());
        simd::extractField(words.data(), codes, columns.count, shift, m_bits);
        if (shift + m_bits > 32) {
            inner()->read({first + shape().back(), columns.count}, buffer.bytes());
            for (std::size_t i = 0; i < columns.count; ++i) {
                codes[i] |= static_cast<std::uint8_t>(words[i] << (32 - shift) & ((1U << m_bits) - 1));
            }
        }
    }

    unsigned m_bits;
    std::uint64_t m_rows;
    std::uint64_t m_wordRows;
    bool m_awqOrder;
};

} // namespace

SourcePtr fieldsAlongRows(const SourcePtr& packed, unsigned bits, std::uint64_t columns)
{
    return std::make_shared<RowFields>(packed, withAxis(packed->shape(), 1, columns), bits, false);
}

SourcePtr nibblesHighFirst(const SourcePtr& packed, std::uint64_t count)
{
    return std::make_shared<RowFields>(packed, Shape{count}, 4, true);
}

SourcePtr fieldsDownColumns(const SourcePtr& words, unsigned bits, std::uint64_t rows, bool awqOrder)
{
    return std::make_shared<ColumnFields>(words, bits, rows, awqOrder);
}

SourcePtr transposed(const SourcePtr& source)
{
    constexpr std::uint64_t windowBytes = 1 << 20;
    Shape shape = source->shape();
    Shape strides = rowMajorStrides(shape);
    std::swap(shape[shape.size() - 2], shape.back());
    std::swap(strides[strides.size() - 2], strides.back());
    return windowedSource(viewSource(source, std::move(shape), 0, strides), windowBytes);
}

std::uint64_t wordsFor(std::uint64_t fields, unsigned bits)
{
    return divideRoundingUp(fields * bits, 32);
}

SourcePtr e2m1Levels()
{
    static const SourcePtr levels =
        constantFloats(std::to_array<float>({0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0F, -0.5, -1, -1.5, -2, -3, -4, -6}));
    return levels;
}

SourcePtr constantFloats(std::span<const float> values)
{
    std::string bytes(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    return denseSource(DType::Float32, {values.size()}, bytesInMemory("memory", std::move(bytes)));
}

} // namespace wscope::quantization
