#pragma once

#include "core/base/error.h"
#include "core/io/byte_source.h"
#include "core/tensor/shape.h"

#include <memory>
#include <optional>
#include <span>

namespace wscope {

/// Which file holds which part of a tensor, for showing.
struct Placement {
    std::string file;
    std::optional<int> rank;
    Shape offsets; // with `sizes`, a box; both are empty for a flat range
    Shape sizes;
    std::optional<ElementRange> flat;
    std::uint64_t fileOffset = 0;
    std::uint64_t bytes = 0;
};

/// The place where a tensor's row-major little-endian bytes lie whole and in order.
struct Extent {
    ByteSourcePtr bytes;
    std::uint64_t offset = 0;
};

/// How a long pass should ask for elements.
struct ReadHint {
    std::uint64_t chunkElements = 0; // at least this many at once, as for a transposed view; 0 if any will do
    bool sequential = false;         // in order and from one thread, as for compressed data
};

/// The one way to read a tensor. Immutable, and safe to read from any thread.
/// Its address is the tensor's identity: tied keys share one source, and caches go by it.
class TensorSource {
public:
    TensorSource(DType dtype, Shape shape) : m_dtype(dtype), m_shape(std::move(shape)) {}
    virtual ~TensorSource() = default;

    DType dtype() const { return m_dtype; }
    const Shape& shape() const { return m_shape; }
    std::uint64_t elements() const { return elementCount(m_shape); }
    std::uint64_t bytes() const { return byteCount(m_dtype, elements()); }

    /// Fills `out`, of byteCount(dtype(), range.count) bytes, with logical row-major little-endian elements.
    /// The range is inside the tensor and, for a block dtype, covers whole blocks. `out` may be unaligned.
    virtual void read(ElementRange range, std::span<std::byte> out) const = 0;

    /// Why `read` is known to fail, or null. Kind Unsupported means no damage: a meta tensor, or an unknown dtype.
    virtual const Error* problem() const { return nullptr; }
    virtual ReadHint readHint() const { return {}; }
    /// These two may read an index, so they belong in a job.
    virtual std::vector<Placement> placements() const { return {}; }
    virtual std::optional<Extent> extent() const { return std::nullopt; }

private:
    DType m_dtype;
    Shape m_shape;
};

using SourcePtr = std::shared_ptr<const TensorSource>;

/// A source computed from another, whose problems, hints and placements it passes on.
class DerivedSource : public TensorSource {
public:
    DerivedSource(DType dtype, Shape shape, SourcePtr inner)
        : TensorSource(dtype, std::move(shape)), m_inner(std::move(inner))
    {
    }

    const Error* problem() const override { return m_inner->problem(); }
    ReadHint readHint() const override { return m_inner->readHint(); }
    std::vector<Placement> placements() const override { return m_inner->placements(); }
    const SourcePtr& inner() const { return m_inner; }

private:
    SourcePtr m_inner;
};

/// Dense elements at `offset`. The caller has checked that they lie inside `bytes`.
SourcePtr denseSource(DType dtype, Shape shape, ByteSourcePtr bytes, std::uint64_t offset = 0);
/// A tensor that is listed but cannot be read. Reading throws `why`.
SourcePtr unreadableSource(DType dtype, Shape shape, Error why);

} // namespace wscope
