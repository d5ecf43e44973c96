#include "core/tensor/tensor_source.h"

namespace wscope {
namespace {

class DenseSource final : public TensorSource {
public:
    DenseSource(DType dtype, Shape shape, ByteSourcePtr bytes, std::uint64_t offset)
        : TensorSource(dtype, std::move(shape)), m_bytes(std::move(bytes)), m_offset(offset)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        if (!out.empty()) {
            m_bytes->read(m_offset + byteCount(dtype(), range.first), out);
        }
    }

    ReadHint readHint() const override { return {.sequential = m_bytes->prefersSequential()}; }
    std::optional<Extent> extent() const override { return Extent{m_bytes, m_offset}; }

    std::vector<Placement> placements() const override
    {
        return {{.file = m_bytes->name(),
                 .offsets = Shape(shape().size()),
                 .sizes = shape(),
                 .fileOffset = m_bytes->offsetInFile() + m_offset,
                 .bytes = bytes()}};
    }

private:
    ByteSourcePtr m_bytes;
    std::uint64_t m_offset;
};

class UnreadableSource final : public TensorSource {
public:
    UnreadableSource(DType dtype, Shape shape, Error why) : TensorSource(dtype, std::move(shape)), m_why(std::move(why))
    {
    }

    void read(ElementRange, std::span<std::byte>) const override { throw Error(m_why); }
    const Error* problem() const override { return &m_why; }

private:
    Error m_why;
};

} // namespace

SourcePtr denseSource(DType dtype, Shape shape, ByteSourcePtr bytes, std::uint64_t offset)
{
    return std::make_shared<DenseSource>(dtype, std::move(shape), std::move(bytes), offset);
}

SourcePtr unreadableSource(DType dtype, Shape shape, Error why)
{
    return std::make_shared<UnreadableSource>(dtype, std::move(shape), std::move(why));
}

} // namespace wscope
