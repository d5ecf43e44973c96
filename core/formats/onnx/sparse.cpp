#include "core/formats/onnx/tensors.h"

#include <algorithm>
#include <fmt/format.h>
#include <mutex>

namespace wscope::onnx {
namespace {

constexpr std::uint64_t mostIndices = 16 << 20;

class SparseSource final : public TensorSource {
public:
    SparseSource(Shape wholeShape, SourcePtr values, SourcePtr indices, Error fault)
        : TensorSource(values->dtype(), std::move(wholeShape)), m_values(std::move(values)),
          m_indices(std::move(indices)), m_fault(std::move(fault))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const Shape& all = positions();
        const auto first = std::ranges::lower_bound(all, range.first);
        const std::span<const std::uint64_t> inside(first, std::ranges::lower_bound(all, range.end()));
        const std::size_t item = itemSize(dtype());
        std::vector<std::byte> values(inside.size() * item);
        m_values->read({static_cast<std::uint64_t>(first - all.begin()), inside.size()}, values);
        std::ranges::fill(out, std::byte{});
        for (std::size_t i = 0; i < inside.size(); ++i) {
            std::copy_n(&values[i * item], item, &out[(inside[i] - range.first) * item]);
        }
    }

private:
    const Shape& positions() const
    {
        const std::scoped_lock lock(m_mutex);
        if (m_positions.size() == m_values->elements()) {
            return m_positions;
        }
        Shape stored(m_indices->elements());
        m_indices->read({0, stored.size()}, std::as_writable_bytes(std::span(stored)));
        const Shape bounds = m_indices->shape().size() == 1 ? Shape{elements()} : shape();
        Shape found(m_values->elements());
        for (std::size_t i = 0; i < stored.size(); ++i) {
            const std::uint64_t bound = bounds[i % bounds.size()];
            if (stored[i] >= bound) {
                throw Error(m_fault);
            }
            found[i / bounds.size()] = found[i / bounds.size()] * bound + stored[i];
        }
        if (std::ranges::adjacent_find(found, std::greater_equal()) != found.end()) {
            throw Error(m_fault);
        }
        m_positions = std::move(found);
        return m_positions;
    }

    SourcePtr m_values;
    SourcePtr m_indices;
    Error m_fault;
    mutable std::mutex m_mutex;
    mutable Shape m_positions;
};

} // namespace

SourcePtr sparseSource(Shape shape, SourcePtr values, SourcePtr indices, const std::string& where,
                       const std::string& key)
{
    declaredBytes(where, key, values->dtype() == DType::Unknown ? DType::UInt8 : values->dtype(), shape);
    for (const SourcePtr& part : {values, indices}) {
        if (const Error* problem = part->problem()) {
            return unreadableSource(values->dtype(), std::move(shape), *problem);
        }
    }
    if (indices->elements() > mostIndices) {
        throw pastLimit(where, "indices in a sparse tensor", mostIndices);
    }
    const Error fault =
        malformed(where, fmt::format("the indices of {} are not in order inside its shape", inQuotes(key)));
    const std::uint64_t count = values->elements();
    if (indices->dtype() != DType::Int64 || shape.empty() ||
        (indices->shape() != Shape{count} && indices->shape() != Shape{count, shape.size()})) {
        return unreadableSource(values->dtype(), std::move(shape), fault);
    }
    return std::make_shared<SparseSource>(std::move(shape), std::move(values), std::move(indices), fault);
}

} // namespace wscope::onnx
