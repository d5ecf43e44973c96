#include "core/edit/dora.h"

#include "core/tensor/passes.h"
#include "core/tensor/scaled_sources.h"

#include <cmath>
#include <cstring>
#include <mutex>

namespace wscope {
namespace {

/// Gives each slice's magnitude divided by its norm. The norms take a pass over the weight, so the first read finds
/// them.
class FactorSource final : public TensorSource {
public:
    FactorSource(SourcePtr direction, SourcePtr magnitudes, std::size_t axis)
        : TensorSource(DType::Float64, {magnitudes->elements()}), m_direction(std::move(direction)),
          m_magnitudes(std::move(magnitudes)), m_run(rowMajorStrides(m_direction->shape())[axis])
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::scoped_lock lock(m_mutex);
        if (m_factors.empty()) {
            m_factors = measure(Job::current().silent());
        }
        std::memcpy(out.data(), m_factors.data() + range.first, out.size());
    }

    const Error* problem() const override { return m_magnitudes->problem(); }

private:
    std::vector<double> measure(const Job& job) const
    {
        std::vector<double> factors(elements());
        forEachChunkAsDoubles(*m_direction, {0, m_direction->elements()}, job,
                              [&](std::uint64_t at, std::span<const double> values) {
                                  for (const double value : values) {
                                      factors[at++ / m_run % factors.size()] += value * value;
                                  }
                              });
        forEachChunkAsDoubles(*m_magnitudes, {0, elements()}, job,
                              [&](std::uint64_t at, std::span<const double> values) {
                                  for (const double magnitude : values) {
                                      factors[at] = magnitude / std::sqrt(factors[at]);
                                      ++at;
                                  }
                              });
        return factors;
    }

    SourcePtr m_direction;
    SourcePtr m_magnitudes;
    std::uint64_t m_run; // of neighbouring elements in one slice
    mutable std::mutex m_mutex;
    mutable std::vector<double> m_factors;
};

} // namespace

SourcePtr withMagnitudes(const SourcePtr& direction, SourcePtr magnitudes, std::size_t axis)
{
    Shape slice = direction->shape();
    slice[axis] = 1;
    return blockScaledSource(direction, std::make_shared<FactorSource>(direction, std::move(magnitudes), axis), slice);
}

} // namespace wscope
