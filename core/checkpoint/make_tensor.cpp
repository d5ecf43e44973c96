#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/checkpoint/checkpoint.h"
#include "core/kernels/blocks/blocks.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

Shape shapeOfValues(const TensorSource& stored)
{
    Shape shape = stored.shape();
    if (stored.dtype() == DType::Float4E2M1x2) {
        shape.resize(std::max<std::size_t>(shape.size(), 1), 1);
        shape.back() *= 2;
    }
    return shape;
}

class DecodedSource final : public DerivedSource {
public:
    DecodedSource(const SourcePtr& stored, BlockDecoder decode)
        : DerivedSource(DType::Float32, shapeOfValues(*stored), stored), m_decode(decode)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        constexpr std::uint64_t step = 1U << 18U;
        for (std::uint64_t done = 0; done < range.count; done += step) {
            readPart({range.first + done, std::min(step, range.count - done)}, out.data() + done * sizeof(float));
        }
    }

private:
    void readPart(ElementRange range, std::byte* out) const
    {
        const DTypeInfo& info = infoOf(inner()->dtype());
        const std::uint64_t length = valuesPerBlock(info.dtype);
        const std::uint64_t firstBlock = range.first / length;
        const std::uint64_t blocks = divideRoundingUp(range.end(), length) - firstBlock;
        const Scratch stored(blocks * info.blockBytes);
        inner()->read({firstBlock * info.blockElements, blocks * info.blockElements}, stored.bytes());
        if (blocks * length == range.count && reinterpret_cast<std::uintptr_t>(out) % alignof(float) == 0) {
            m_decode(stored.data(), reinterpret_cast<float*>(out), blocks);
            return;
        }
        const Scratch values(blocks * length * sizeof(float));
        m_decode(stored.data(), values.as<float>().data(), blocks);
        std::copy_n(values.data() + range.first % length * sizeof(float), range.count * sizeof(float), out);
    }

    BlockDecoder m_decode;
};

SourcePtr complexParts(const SourcePtr& stored)
{
    Shape shape = stored->shape();
    shape.push_back(2);
    return reinterpretSource(stored, complexPartOf(stored->dtype()), std::move(shape));
}

SourcePtr valuesOf(const std::string& key, const SourcePtr& stored)
{
    const DType dtype = stored->dtype();
    if (isPlain(dtype)) {
        return stored;
    }
    if (infoOf(dtype).kind == DTypeKind::Complex) {
        return complexParts(stored);
    }
    if (const BlockDecoder decode = blockDecoderFor(dtype)) {
        return std::make_shared<DecodedSource>(stored, decode);
    }
    const Error undecodable(ErrorKind::Unsupported, key, fmt::format("{} values cannot be decoded", nameOf(dtype)),
                            "convert the tensor with the program that wrote it");
    return unreadableSource(DType::Float32, stored->shape(),
                            stored->problem() != nullptr ? *stored->problem() : undecodable);
}

} // namespace

Tensor makeTensor(std::string key, SourcePtr stored, Nesting nesting)
{
    SourcePtr values = valuesOf(key, stored);
    return {std::move(key), std::move(nesting), std::move(stored), std::move(values), nullptr};
}

} // namespace wscope
