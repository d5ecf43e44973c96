#include "core/io/endian.h"
#include "core/tensor/views.h"

namespace wscope {
namespace {

bool isComplex(DType dtype)
{
    return infoOf(dtype).kind == DTypeKind::Complex;
}

std::size_t numberBytes(DType dtype)
{
    return itemSize(dtype) / (isComplex(dtype) ? 2 : 1);
}

template <typename Word>
void swapWords(std::span<std::byte> bytes)
{
    for (std::size_t i = 0; i < bytes.size(); i += sizeof(Word)) {
        const Word word = byteSwapped(loadLittle<Word>(&bytes[i]));
        std::memcpy(&bytes[i], &word, sizeof word);
    }
}

class ByteSwappedSource final : public DerivedSource {
public:
    explicit ByteSwappedSource(const SourcePtr& source) : DerivedSource(source->dtype(), source->shape(), source) {}

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        inner()->read(range, out);
        const std::size_t size = numberBytes(dtype());
        (size == 2 ? swapWords<std::uint16_t> : size == 4 ? swapWords<std::uint32_t> : swapWords<std::uint64_t>)(out);
    }
};

class NegatedSource final : public DerivedSource {
public:
    NegatedSource(const SourcePtr& source, bool real, bool imaginary)
        : DerivedSource(source->dtype(), source->shape(), source), m_real(real), m_imaginary(imaginary)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        inner()->read(range, out);
        const std::size_t size = numberBytes(dtype());
        const bool complex = isComplex(dtype());
        const bool hasSignBit = complex || isFloat(dtype());
        for (std::size_t i = 0; i < out.size() / size; ++i) {
            if (!(complex && i % 2 == 1 ? m_imaginary : m_real)) {
                continue;
            }
            std::uint64_t word = 0;
            std::memcpy(&word, &out[i * size], size);
            word = hasSignBit ? word ^ (std::uint64_t{1} << (8 * size - 1)) : 0 - word;
            std::memcpy(&out[i * size], &word, size);
        }
    }

private:
    bool m_real;
    bool m_imaginary;
};

} // namespace

SourcePtr byteSwappedSource(SourcePtr source)
{
    if (numberBytes(source->dtype()) <= 1) {
        return source;
    }
    return std::make_shared<ByteSwappedSource>(source);
}

SourcePtr negatedSource(SourcePtr source, bool negate, bool conjugate)
{
    if (!negate && !(conjugate && isComplex(source->dtype()))) {
        return source;
    }
    return std::make_shared<NegatedSource>(source, negate, negate != conjugate);
}

} // namespace wscope
