#include "core/tensor/derived_sources.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/tensor/passes.h"

#include <algorithm>

namespace wscope {
namespace {

class CastSource final : public DerivedSource {
public:
    CastSource(const SourcePtr& source, DType dtype, OnOverflow onOverflow)
        : DerivedSource(dtype, source->shape(), source), m_onOverflow(onOverflow)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const DType from = inner()->dtype();
        const std::uint64_t step = elementsPerRead(from, readHint());
        for (std::uint64_t done = 0; done < range.count; done += step) {
            const std::uint64_t count = std::min(step, range.count - done);
            const Scratch stored(byteCount(from, count));
            inner()->read({range.first + done, count}, stored.bytes());
            cast(from, stored.data(), dtype(), out.data() + byteCount(dtype(), done), count, m_onOverflow);
        }
    }

private:
    OnOverflow m_onOverflow;
};

class ReinterpretedSource final : public DerivedSource {
public:
    using DerivedSource::DerivedSource;

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        if (out.empty()) {
            return;
        }
        const DTypeInfo& old = infoOf(inner()->dtype());
        const std::uint64_t begin = byteCount(dtype(), range.first);
        const std::uint64_t firstBlock = begin / old.blockBytes;
        const std::uint64_t blocks = divideRoundingUp(begin + out.size(), old.blockBytes) - firstBlock;
        const ElementRange covering{firstBlock * old.blockElements, blocks * old.blockElements};
        if (blocks * old.blockBytes == out.size()) {
            inner()->read(covering, out);
            return;
        }
        const Scratch whole(blocks * old.blockBytes);
        inner()->read(covering, whole.bytes());
        std::copy_n(whole.data() + begin % old.blockBytes, out.size(), out.data());
    }

    std::optional<Extent> extent() const override { return inner()->extent(); }

    std::vector<Placement> placements() const override
    {
        std::vector<Placement> all = inner()->placements();
        if (all.size() == 1 && !all.front().flat) {
            all.front().offsets = Shape(shape().size());
            all.front().sizes = shape();
        }
        return all;
    }
};

} // namespace

SourcePtr castSource(SourcePtr source, DType dtype, OnOverflow onOverflow)
{
    if (source->dtype() == dtype) {
        return source;
    }
    return std::make_shared<CastSource>(source, dtype, onOverflow);
}

SourcePtr reinterpretSource(SourcePtr source, DType dtype, Shape shape)
{
    if (source->dtype() == dtype && source->shape() == shape) {
        return source;
    }
    return std::make_shared<ReinterpretedSource>(dtype, std::move(shape), std::move(source));
}

DType complexPartOf(DType complex)
{
    return complex == DType::Complex128  ? DType::Float64
           : complex == DType::Complex64 ? DType::Float32
                                         : DType::Float16;
}

} // namespace wscope
