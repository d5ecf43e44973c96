#include "core/quantization/decoding.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/kernels/simd_codes.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/passes.h"
#include "core/tensor/windowed_source.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace wscope::quantization {
namespace {

/// For a small tensor that every step needs again.
SourcePtr kept(const SourcePtr& source, DType dtype)
{
    constexpr std::uint64_t windowBytes = 1 << 18;
    return source ? windowedSource(castSource(source, dtype), windowBytes) : nullptr;
}

/// Part of a source that may be absent, in a borrowed buffer.
template <typename T>
class Run {
public:
    Run(const SourcePtr& source, ElementRange range)
        : m_buffer(source ? range.count * sizeof(T) : 0), m_first(range.first), m_isPresent(source != nullptr)
    {
        if (source) {
            source->read(range, m_buffer.bytes());
        }
    }

    const T* at(std::uint64_t index) const
    {
        return m_isPresent ? m_buffer.as<T>().data() + (index - m_first) : nullptr;
    }

private:
    Scratch m_buffer;
    std::uint64_t m_first;
    bool m_isPresent;
};

class DecodedSource final : public DerivedSource {
public:
    DecodedSource(const Decoding& decoding, std::string key)
        : DerivedSource(DType::Float32, decoding.shape.empty() ? decoding.codes->shape() : decoding.shape,
                        decoding.codes),
          m_key(std::move(key)), m_block(decoding.block), m_counts(blockCounts(inner()->shape(), m_block)),
          m_width(inner()->shape().back()), m_levels(kept(decoding.levels, DType::Float32)),
          m_scales(castSource(decoding.scales, DType::Float32)),
          m_zeros(decoding.zeros ? castSource(decoding.zeros, DType::Float32) : nullptr),
          m_offsets(decoding.offsets ? castSource(decoding.offsets, DType::Float32) : nullptr),
          m_groupIndex(kept(decoding.groupIndex, DType::Int32)),
          m_columnFactors(kept(decoding.columnFactors, DType::Float32)), m_commonZero(decoding.commonZero),
          m_commonOffset(decoding.commonOffset)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        // A transposed source is dear to read in small steps.
        const std::uint64_t step = std::max(chunkElements, readHint().chunkElements);
        const bool isAligned = reinterpret_cast<std::uintptr_t>(out.data()) % alignof(float) == 0;
        for (std::uint64_t done = 0; done < range.count; done += step) {
            const ElementRange part{range.first + done, std::min(step, range.count - done)};
            std::byte* target = out.data() + done * sizeof(float);
            if (isAligned) {
                decode(part, reinterpret_cast<float*>(target));
            } else {
                const Scratch values(part.count * sizeof(float));
                decode(part, values.as<float>().data());
                std::ranges::copy(values.bytes(), target);
            }
        }
    }

    const Error* problem() const override
    {
        for (const SourcePtr* part :
             {&inner(), &m_levels, &m_scales, &m_zeros, &m_offsets, &m_groupIndex, &m_columnFactors}) {
            if (const Error* found = *part ? (*part)->problem() : nullptr) {
                return found;
            }
        }
        return nullptr;
    }

private:
    /// The part of one row that a range covers.
    struct Segment {
        std::uint64_t column;
        std::uint64_t count;
        std::uint64_t rowBlock; // the first block of its row
    };

    void decode(ElementRange range, float* values) const
    {
        const std::vector<Segment> segments = segmentsOf(range);
        const ElementRange columns =
            segments.size() == 1 ? ElementRange{segments[0].column, range.count} : ElementRange{0, m_width};
        const Run<std::int32_t> groups(m_groupIndex, columns);
        const bool isScattered = m_groupIndex && !isInRuns(groups.at(columns.first), columns);
        const ElementRange blocks = blocksOf(segments, isScattered);
        const Run<float> scales(m_scales, blocks);
        const Run<float> zeros(m_zeros, blocks);
        const Run<float> offsets(m_offsets, blocks);
        const Run<float> columnFactors(m_columnFactors, columns);
        const Run<float> levels(m_levels, {0, m_levels ? m_levels->elements() : 0});
        const Run<std::uint8_t> codes(inner(), range);

        const std::uint64_t width = m_block.back();
        std::uint64_t done = 0;
        for (const Segment& segment : segments) {
            float* row = values + done;
            lookUp(codes.at(range.first + done), levels.at(0), row, segment.count);
            const std::uint64_t first = segment.rowBlock + (isScattered ? 0 : segment.column / width);
            const simd::GroupFactors factors{scales.at(first), zeros.at(first), offsets.at(first)};
            if (isScattered) {
                simd::scaleByIndex(row, segment.count, groups.at(segment.column), factors);
            } else {
                simd::scaleGroups(row, segment.count, width - segment.column % width, width, factors);
            }
            if (m_columnFactors) {
                simd::scaleGroups(row, segment.count, 1, 1, {.scales = columnFactors.at(segment.column)});
            }
            done += segment.count;
        }
        if (m_commonOffset != 0) {
            std::ranges::for_each(std::span(values, range.count), [&](float& value) { value += m_commonOffset; });
        }
    }

    std::vector<Segment> segmentsOf(ElementRange range) const
    {
        const Shape& codeShape = inner()->shape();
        std::vector<Segment> segments;
        for (std::uint64_t at = range.first; at < range.end(); at += segments.back().count) {
            Segment segment{at % m_width, std::min(m_width - at % m_width, range.end() - at), 0};
            std::uint64_t row = at / m_width;
            std::uint64_t stride = m_counts.back();
            for (std::size_t axis = codeShape.size() - 1; axis-- > 0; row /= codeShape[axis]) {
                segment.rowBlock += row % codeShape[axis] / m_block[axis] * stride;
                stride *= m_counts[axis];
            }
            segments.push_back(segment);
        }
        return segments;
    }

    ElementRange blocksOf(std::span<const Segment> segments, bool isScattered) const
    {
        std::uint64_t lowest = UINT64_MAX;
        std::uint64_t highest = 0;
        for (const Segment& segment : segments) {
            const std::uint64_t first = isScattered ? 0 : segment.column;
            const std::uint64_t last = isScattered ? m_width - 1 : segment.column + segment.count - 1;
            lowest = std::min(lowest, segment.rowBlock + first / m_block.back());
            highest = std::max(highest, segment.rowBlock + last / m_block.back());
        }
        return {lowest, highest - lowest + 1};
    }

    /// Most files store an index that only repeats the plain order. Throws if it leads outside the row's scales.
    bool isInRuns(const std::int32_t* groups, ElementRange columns) const
    {
        bool inRuns = true;
        std::uint64_t expected = columns.first / m_block.back();
        std::uint64_t left = m_block.back() - columns.first % m_block.back();
        for (const std::int32_t group : std::span(groups, columns.count)) {
            if (std::cmp_not_equal(group, expected)) {
                inRuns = false;
                requireGroup(group);
            }
            if (--left == 0) {
                left = m_block.back();
                ++expected;
            }
        }
        return inRuns;
    }

    void requireGroup(std::int32_t group) const
    {
        if (group < 0 || std::cmp_greater_equal(group, m_counts.back())) {
            throw Error(ErrorKind::Malformed, m_key,
                        fmt::format("its g_idx names group {}, but the scales are for groups 0 to {}", group,
                                    m_counts.back() - 1),
                        "download or quantize the model again");
        }
    }

    void lookUp(const std::uint8_t* codes, const float* levels, float* values, std::size_t count) const
    {
        constexpr std::uint64_t nibbleLevels = 16;
        const DType codeType = inner()->dtype();
        if (m_levels && m_levels->elements() == nibbleLevels) {
            simd::lookUpNibbles(codes, levels, values, count);
        } else if (m_levels) {
            std::transform(codes, codes + count, values, [&](std::uint8_t code) { return levels[code]; });
        } else if (isFloat(codeType)) {
            toFloats(codeType, reinterpret_cast<const std::byte*>(codes), values, count);
        } else {
            simd::widenCodes(codes, values, count, codeType == DType::Int8, m_commonZero);
        }
    }

    std::string m_key;
    Shape m_block;
    Shape m_counts;
    std::uint64_t m_width;
    SourcePtr m_levels;
    SourcePtr m_scales;
    SourcePtr m_zeros;
    SourcePtr m_offsets;
    SourcePtr m_groupIndex;
    SourcePtr m_columnFactors;
    float m_commonZero;
    float m_commonOffset;
};

class GloballyScaled final : public DerivedSource {
public:
    GloballyScaled(const SourcePtr& scales, const SourcePtr& global, GlobalScale use)
        : DerivedSource(DType::Float32, scales->shape(), castSource(scales, DType::Float32)),
          m_global(kept(global, DType::Float32)), m_use(use)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::uint64_t share = elements() / m_global->elements();
        const Scratch buffer(out.size());
        inner()->read(range, buffer.bytes());
        for (std::uint64_t at = range.first; at < range.end();) {
            const std::uint64_t count = std::min(share - at % share, range.end() - at);
            const Run<float> global(m_global, {at / share, 1});
            float* scales = buffer.as<float>().data() + (at - range.first);
            if (m_use == GlobalScale::Divides) {
                simd::divideGroups(scales, count, count, global.at(at / share));
            } else {
                simd::scaleGroups(scales, count, count, count, {.scales = global.at(at / share)});
            }
            at += count;
        }
        std::ranges::copy(buffer.bytes(), out.begin());
    }

    const Error* problem() const override
    {
        return inner()->problem() != nullptr ? inner()->problem() : m_global->problem();
    }

private:
    SourcePtr m_global;
    GlobalScale m_use;
};

} // namespace

Shape blockCounts(const Shape& shape, const Shape& block)
{
    Shape counts(shape.size());
    std::ranges::transform(shape, block, counts.begin(), divideRoundingUp);
    return counts;
}

Shape matrixBlock(const Shape& shape, std::uint64_t height, std::uint64_t width)
{
    Shape block(shape.size(), 1);
    block.back() = width;
    if (block.size() > 1) {
        block[block.size() - 2] = height;
    }
    return block;
}

SourcePtr decodedSource(const Decoding& decoding, std::string key)
{
    return std::make_shared<DecodedSource>(decoding, std::move(key));
}

SourcePtr withGlobalScale(const SourcePtr& scales, const SourcePtr& global, GlobalScale use)
{
    return std::make_shared<GloballyScaled>(scales, global, use);
}

} // namespace wscope::quantization
