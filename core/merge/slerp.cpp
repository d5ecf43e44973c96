#include "core/kernels/difference.h"
#include "core/merge/merged_source.h"
#include "core/tensor/passes.h"

#include <cmath>
#include <deque>
#include <mutex>

namespace wscope {
namespace {

/// The angle takes a pass over both inputs. It is made just before the first element is needed, so that the second
/// reading comes from the system's cache, and the threads that wait for it share the work.
class Slerp final : public Arithmetic {
public:
    Slerp(std::vector<SourcePtr> sources, double share) : Arithmetic(std::move(sources)), m_share(share)
    {
        for (const ElementRange range :
             stretchesOf(inputs[0]->elements(), combined(inputs[0]->readHint(), inputs[1]->readHint()))) {
            m_stretches.emplace_back().range = range;
        }
    }

    const Sum* sum() const override
    {
        for (Stretch& stretch : m_stretches) {
            if (const std::unique_lock lock(stretch.mutex, std::try_to_lock); lock) {
                measure(stretch);
            }
        }
        const std::scoped_lock lock(m_mutex);
        if (!m_sum) {
            Difference total;
            for (Stretch& stretch : m_stretches) {
                const std::scoped_lock finished(stretch.mutex);
                total += measure(stretch);
            }
            m_sum = sumFor(total.cosine());
        }
        return &*m_sum;
    }

private:
    struct Stretch {
        ElementRange range;
        std::mutex mutex;
        std::optional<Difference> sums;
    };

    const Difference& measure(Stretch& stretch) const
    {
        if (!stretch.sums) {
            Difference sums;
            forEachChunkOfBoth(*inputs[0], *inputs[1], stretch.range, Job::current().silent(),
                               [&](ElementRange chunk, const std::byte* left, const std::byte* right) {
                                   sums +=
                                       differenceOf(inputs[0]->dtype(), left, inputs[1]->dtype(), right, chunk.count);
                               });
            stretch.sums = sums;
        }
        return *stretch.sums;
    }

    /// Zeros, and tensors that are parallel or nearly opposite, have no one arc between them, and take the line.
    Sum sumFor(double cosine) const
    {
        if (std::isnan(cosine) || cosine < -0.9995 || cosine > 1 - 1e-12) {
            return {{1 - m_share, m_share}};
        }
        const double angle = std::acos(cosine);
        return {{std::sin((1 - m_share) * angle), std::sin(m_share * angle)}, std::sin(angle)};
    }

    double m_share;
    mutable std::deque<Stretch> m_stretches;
    mutable std::mutex m_mutex;
    mutable std::optional<Sum> m_sum;
};

} // namespace

std::shared_ptr<const Arithmetic> slerpOf(std::vector<SourcePtr> inputs, double share)
{
    return std::make_shared<Slerp>(std::move(inputs), share);
}

} // namespace wscope
