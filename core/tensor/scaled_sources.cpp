#include "core/tensor/scaled_sources.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>

namespace wscope {
namespace {

SourcePtr asFloats(const SourcePtr& stored)
{
    const DType dtype = stored->dtype();
    const DType plain = dtype == DType::QInt8    ? DType::Int8
                        : dtype == DType::QUInt8 ? DType::UInt8
                        : dtype == DType::QInt32 ? DType::Int32
                                                 : dtype;
    return castSource(reinterpretSource(stored, plain, stored->shape()), DType::Float32);
}

/// Hands out the elements of a small tensor as doubles, reading a page of them at a time.
class Factors {
public:
    explicit Factors(const SourcePtr& source) : m_source(castSource(source, DType::Float64)) {}

    double at(std::uint64_t index)
    {
        if (index < m_first || index - m_first >= m_page.size()) {
            m_first = index - index % pageSize;
            m_page.resize(std::min(pageSize, m_source->elements() - m_first));
            m_source->read({m_first, m_page.size()}, std::as_writable_bytes(std::span(m_page)));
        }
        return m_page[index - m_first];
    }

private:
    static constexpr std::uint64_t pageSize = 4096;
    SourcePtr m_source;
    std::uint64_t m_first = 0;
    std::vector<double> m_page;
};

/// Reads the stored elements as floats, and lets a subclass turn them into values.
class RescaledSource : public DerivedSource {
public:
    RescaledSource(const SourcePtr& stored, std::vector<SourcePtr> factors)
        : DerivedSource(DType::Float32, stored->shape(), asFloats(stored)), m_factors(std::move(factors))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const final
    {
        const Scratch values(out.size());
        inner()->read(range, values.bytes());
        rescale(range.first, values.as<float>());
        std::ranges::copy(values.bytes(), out.begin());
    }

    const Error* problem() const final
    {
        for (const SourcePtr& source : m_factors) {
            if (source->problem() != nullptr) {
                return source->problem();
            }
        }
        return inner()->problem();
    }

protected:
    virtual void rescale(std::uint64_t first, std::span<float> values) const = 0;
    Factors factors(std::size_t which) const { return Factors(m_factors[which]); }

private:
    std::vector<SourcePtr> m_factors;
};

class AffineSource final : public RescaledSource {
public:
    AffineSource(const SourcePtr& stored, AffineScheme scheme)
        : RescaledSource(stored, scheme.scales ? std::vector{scheme.scales, scheme.zeros} : std::vector<SourcePtr>()),
          m_scheme(std::move(scheme))
    {
    }

    const AffineScheme& scheme() const { return m_scheme; }

protected:
    void rescale(std::uint64_t first, std::span<float> values) const override
    {
        if (m_scheme.scales) {
            rescaleChannels(first, values);
            return;
        }
        for (float& value : values) {
            value = (value - static_cast<float>(m_scheme.zero)) * static_cast<float>(m_scheme.scale);
        }
    }

private:
    void rescaleChannels(std::uint64_t first, std::span<float> values) const
    {
        Factors scales = factors(0);
        Factors zeros = factors(1);
        const std::uint64_t run = rowMajorStrides(shape())[m_scheme.axis];
        while (!values.empty()) {
            const std::size_t count = std::min<std::uint64_t>(run - first % run, values.size());
            const std::uint64_t channel = first / run % shape()[m_scheme.axis];
            const double scale = scales.at(channel);
            const auto zero = static_cast<float>(zeros.at(channel));
            for (float& value : values.first(count)) {
                value = static_cast<float>((value - zero) * scale); // PyTorch multiplies in double precision here.
            }
            first += count;
            values = values.subspan(count);
        }
    }

    AffineScheme m_scheme;
};

class BlockScaledSource final : public RescaledSource {
public:
    BlockScaledSource(const SourcePtr& stored, SourcePtr scales, Shape blockSizes)
        : RescaledSource(stored, {std::move(scales)}), m_blockSizes(std::move(blockSizes))
    {
    }

protected:
    void rescale(std::uint64_t first, std::span<float> values) const override
    {
        Factors scales = factors(0);
        const std::uint64_t width = shape().empty() ? 1 : shape().back();
        const std::uint64_t block = shape().empty() ? 1 : m_blockSizes.back();
        while (!values.empty()) {
            std::uint64_t index = blockOf(first);
            for (std::uint64_t column = first % width; column < width && !values.empty(); ++index) {
                const auto count = std::min<std::uint64_t>({block - column % block, width - column, values.size()});
                const auto scale = static_cast<float>(scales.at(index));
                for (float& value : values.first(count)) {
                    value *= scale;
                }
                first += count;
                column += count;
                values = values.subspan(count);
            }
        }
    }

private:
    std::uint64_t blockOf(std::uint64_t element) const
    {
        std::uint64_t index = 0;
        std::uint64_t stride = 1;
        for (std::size_t axis = shape().size(); axis-- > 0; element /= shape()[axis]) {
            index += element % shape()[axis] / m_blockSizes[axis] * stride;
            stride *= divideRoundingUp(shape()[axis], m_blockSizes[axis]);
        }
        return index;
    }

    Shape m_blockSizes;
};

} // namespace

SourcePtr affineSource(const SourcePtr& stored, AffineScheme scheme)
{
    return std::make_shared<AffineSource>(stored, std::move(scheme));
}

std::optional<AffineScheme> affineSchemeOf(const TensorSource& values)
{
    const auto* affine = dynamic_cast<const AffineSource*>(&values);
    return affine != nullptr ? std::optional(affine->scheme()) : std::nullopt;
}

SourcePtr blockScaledSource(const SourcePtr& stored, SourcePtr scales, Shape blockSizes)
{
    return std::make_shared<BlockScaledSource>(stored, std::move(scales), std::move(blockSizes));
}

} // namespace wscope
