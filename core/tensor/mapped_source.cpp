#include "core/tensor/mapped_source.h"

#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/tensor/passes.h"

#include <bit>
#include <cstring>
#include <fmt/format.h>

namespace wscope {
namespace {

class MappedSource final : public DerivedSource {
public:
    MappedSource(DType dtype, const SourcePtr& first, SourcePtr second, ValueMap map)
        : DerivedSource(dtype, first->shape(), first), m_second(std::move(second)), m_map(std::move(map))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const auto mapInto = [&](ElementRange chunk, const std::byte* first, const std::byte* second) {
            mapChunk(first, second, chunk.count, out.data() + byteCount(dtype(), chunk.first - range.first));
        };
        if (m_second) {
            forEachChunkOfBoth(*inner(), *m_second, range, {}, mapInto);
        } else {
            forEachChunk(*inner(), range, {},
                         [&](ElementRange chunk, const std::byte* data) { mapInto(chunk, data, nullptr); });
        }
    }

    const Error* problem() const override
    {
        const Error* first = inner()->problem();
        return first != nullptr || !m_second ? first : m_second->problem();
    }

    ReadHint readHint() const override
    {
        return combined(inner()->readHint(), m_second ? m_second->readHint() : ReadHint{});
    }

private:
    void mapChunk(const std::byte* first, const std::byte* second, std::size_t count, std::byte* out) const
    {
        const Scratch buffer(3 * count * sizeof(double));
        const std::span<double> before = buffer.as<double>().first(count);
        const std::span<double> after = buffer.as<double>().subspan(count, count);
        const std::span<double> others = buffer.as<double>().last(m_second ? count : 0);
        toDoubles(inner()->dtype(), first, before.data(), count);
        if (m_second) {
            toDoubles(m_second->dtype(), second, others.data(), count);
        }
        std::ranges::copy(before, after.begin());
        m_map(after, others);
        if (cast(DType::Float64, std::as_bytes(after).data(), dtype(), out, count) > 0) {
            throw Error(ErrorKind::Overflow, "", fmt::format("a result does not fit in {}", nameOf(dtype())),
                        "change to a wider dtype first");
        }
        if (dtype() == inner()->dtype()) {
            const std::size_t size = itemSize(dtype());
            for (std::size_t i = 0; i < count; ++i) {
                if (std::bit_cast<std::uint64_t>(before[i]) == std::bit_cast<std::uint64_t>(after[i])) {
                    std::memcpy(out + i * size, first + i * size, size);
                }
            }
        }
    }

    SourcePtr m_second;
    ValueMap m_map;
};

} // namespace

SourcePtr mappedSource(DType dtype, const SourcePtr& first, SourcePtr second, ValueMap map)
{
    return std::make_shared<MappedSource>(dtype, first, std::move(second), std::move(map));
}

} // namespace wscope
