#include "core/base/scratch.h"
#include "core/kernels/cast.h"
#include "core/merge/merged_source.h"
#include "core/tensor/passes.h"

#include <bit>
#include <cmath>
#include <mutex>

namespace wscope {
namespace {

/// The bits of a change's magnitude in float32, which sort as the magnitudes do.
std::uint32_t sizeOf(double change)
{
    return std::bit_cast<std::uint32_t>(std::abs(static_cast<float>(change)));
}

/// Which elements of a change are kept: those above `size`, and those equal to it up to position `last`.
struct Cut {
    std::uint32_t size = 0;
    std::uint64_t last = UINT64_MAX;

    bool keeps(double change, std::uint64_t position) const
    {
        return sizeOf(change) > size || (sizeOf(change) == size && position <= last);
    }
};

template <typename Visit>
void forEachSize(const TensorSource& base, const TensorSource& model, const Visit& visit)
{
    const Scratch buffer(2 * chunkElements * sizeof(double));
    double* before = buffer.as<double>().data();
    double* after = before + chunkElements;
    forEachChunkOfBoth(base, model, {0, base.elements()}, Job::current().silent(),
                       [&](ElementRange chunk, const std::byte* left, const std::byte* right) {
                           toDoubles(base.dtype(), left, before, chunk.count);
                           toDoubles(model.dtype(), right, after, chunk.count);
                           for (std::size_t i = 0; i < chunk.count; ++i) {
                               visit(sizeOf(after[i] - before[i]), chunk.first + i);
                           }
                       });
}

/// Finds the exact cut with no sort, and so in fixed memory: one pass counts the sizes by their upper half, one by
/// their lower half, and a third runs only if equal sizes lie on both sides of the cut.
Cut cutOf(const TensorSource& base, const TensorSource& model, double density)
{
    constexpr unsigned half = 16;
    auto wanted =
        std::max<std::uint64_t>(1, static_cast<std::uint64_t>(density * static_cast<double>(base.elements())));
    Cut cut;
    if (wanted >= base.elements()) {
        return cut;
    }
    std::uint64_t equal = 0;
    for (const unsigned shift : {half, 0U}) {
        std::vector<std::uint64_t> counts(std::size_t{1} << half);
        forEachSize(base, model, [&](std::uint32_t size, std::uint64_t) {
            if (shift == half || size >> half == cut.size >> half) {
                ++counts[static_cast<std::uint16_t>(size >> shift)];
            }
        });
        auto bucket = static_cast<std::uint32_t>(counts.size() - 1);
        while (bucket > 0 && counts[bucket] < wanted) {
            wanted -= counts[bucket--];
        }
        cut.size |= bucket << shift;
        equal = counts[bucket];
    }
    if (equal > wanted && cut.size > 0) {
        forEachSize(base, model, [&](std::uint32_t size, std::uint64_t position) {
            if (size == cut.size && wanted > 0 && --wanted == 0) {
                cut.last = position;
            }
        });
    }
    return cut;
}

class Ties final : public Arithmetic {
public:
    Ties(std::vector<SourcePtr> sources, std::vector<double> weights, double density, bool normalizes)
        : Arithmetic(std::move(sources)), m_weights(std::move(weights)), m_density(density), m_normalizes(normalizes)
    {
    }

    void combine(std::span<const double* const> values, std::uint64_t first, std::span<double> out) const override
    {
        const std::vector<Cut>& found = cuts();
        for (std::size_t i = 0; i < out.size(); ++i) {
            struct Camp {
                double change = 0;
                double weight = 0;
            };
            std::array<Camp, 2> camps; // of those that lower the element, and those that raise it
            for (std::size_t k = 0; k < m_weights.size(); ++k) {
                const double change = values[k + 1][i] - values[0][i];
                const double weighted = found[k].keeps(change, first + i) ? m_weights[k] * change : 0;
                Camp& camp = camps[weighted < 0 ? 0 : 1];
                camp.change += weighted;
                camp.weight += weighted == 0 ? 0 : m_weights[k];
            }
            const Camp& winner = camps[camps[0].change + camps[1].change < 0 ? 0 : 1];
            out[i] = values[0][i] + winner.change / (m_normalizes && winner.weight != 0 ? winner.weight : 1);
        }
    }

private:
    const std::vector<Cut>& cuts() const
    {
        const std::scoped_lock lock(m_mutex);
        while (m_cuts.size() < m_weights.size()) {
            m_cuts.push_back(cutOf(*inputs.front(), *inputs[m_cuts.size() + 1], m_density));
        }
        return m_cuts;
    }

    std::vector<double> m_weights;
    double m_density;
    bool m_normalizes;
    mutable std::mutex m_mutex;
    mutable std::vector<Cut> m_cuts;
};

} // namespace

std::shared_ptr<const Arithmetic> tiesOf(std::vector<SourcePtr> inputs, std::vector<double> weights, double density,
                                         bool normalizes)
{
    return std::make_shared<Ties>(std::move(inputs), std::move(weights), density, normalizes);
}

} // namespace wscope
