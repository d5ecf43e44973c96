#include "core/merge/merged_source.h"

#include "core/base/scratch.h"
#include "core/edit/rounding_source.h"
#include "core/kernels/cast.h"
#include "core/kernels/simd_blends.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <fmt/format.h>

namespace wscope {
namespace {

/// So many elements of each input, widened, stay in the processor's nearest caches.
constexpr std::size_t stepElements = 1024;
/// What one read may hold of all the inputs together, however many they are.
constexpr std::uint64_t mostElementsHeld = 1 << 21;

class FixedSum final : public Arithmetic {
public:
    FixedSum(std::vector<SourcePtr> sources, Sum sum) : Arithmetic(std::move(sources)), m_sum(std::move(sum)) {}

    const Sum* sum() const override { return &m_sum; }

private:
    Sum m_sum;
};

/// Each input's next few elements, widened to T.
template <typename T>
struct Widened {
    explicit Widened(std::size_t inputs) : buffer((inputs + 1) * stepElements * sizeof(T))
    {
        for (std::size_t k = 0; k < inputs; ++k) {
            values.push_back(at(k + 1));
        }
    }

    T* at(std::size_t place) const { return buffer.as<T>().data() + place * stepElements; }
    T* result() const { return at(0); }

    void fill(std::span<const SourcePtr> inputs, const std::deque<Scratch>& held, std::size_t first, std::size_t count)
    {
        for (std::size_t k = 0; k < inputs.size(); ++k) {
            const DType from = inputs[k]->dtype();
            cast(from, held[k].data() + byteCount(from, first), dtype, reinterpret_cast<std::byte*>(at(k + 1)), count);
        }
    }

    /// Returns false if a result does not fit.
    bool narrow(DType to, std::byte* out, std::size_t count) const
    {
        return cast(dtype, buffer.data(), to, out, count) == 0;
    }

    static constexpr DType dtype = std::is_same_v<T, float> ? DType::Float32 : DType::Float64;
    Scratch buffer;
    std::vector<const T*> values;
};

class MergedSource final : public RoundingSource {
public:
    MergedSource(DType dtype, std::shared_ptr<const Arithmetic> arithmetic, std::string key)
        : RoundingSource(dtype, arithmetic->inputs.front()->shape()), m_arithmetic(std::move(arithmetic)),
          m_key(std::move(key)),
          m_fitsFloats(dtype != DType::Float64 && std::ranges::all_of(m_arithmetic->inputs, [](const SourcePtr& input) {
                           return holdsExactly(DType::Float32, input->dtype());
                       }))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        const std::vector<SourcePtr>& inputs = m_arithmetic->inputs;
        const std::uint64_t wanted = std::max(chunkElements, readHint().chunkElements);
        const std::uint64_t most = std::max<std::uint64_t>(stepElements, mostElementsHeld / inputs.size());
        const std::uint64_t perRead = std::min({range.count, wanted, most});
        std::deque<Scratch> held;
        for (const SourcePtr& input : inputs) {
            held.emplace_back(byteCount(input->dtype(), perRead));
        }
        for (std::uint64_t first = range.first; first < range.end(); first += perRead) {
            const ElementRange chunk{first, std::min(perRead, range.end() - first)};
            for (std::size_t k = 0; k < inputs.size(); ++k) {
                inputs[k]->read(chunk, held[k].bytes().first(byteCount(inputs[k]->dtype(), chunk.count)));
            }
            compute(held, chunk, out.data() + byteCount(dtype(), first - range.first));
        }
    }

    ReadHint readHint() const override
    {
        ReadHint hint;
        for (const SourcePtr& input : m_arithmetic->inputs) {
            hint = combined(hint, input->readHint());
        }
        return hint;
    }

    SourcePtr widened(DType wide) const override { return mergedSource(wide, m_arithmetic, m_key); }

private:
    void compute(const std::deque<Scratch>& held, ElementRange chunk, std::byte* out) const
    {
        const Arithmetic::Sum* sum = m_fitsFloats ? m_arithmetic->sum() : nullptr;
        Widened<float> floats(held.size());
        std::optional<Widened<double>> doubles;
        for (std::size_t at = 0; at < chunk.count; at += stepElements) {
            const std::size_t count = std::min(stepElements, chunk.count - at);
            std::byte* target = out + byteCount(dtype(), at);
            if (sum != nullptr) {
                floats.fill(m_arithmetic->inputs, held, at, count);
                if (simd::weightedSum(floats.values, sum->weights.data(), sum->divisor, floats.result(), count) &&
                    floats.narrow(dtype(), target, count)) {
                    continue;
                }
            }
            Widened<double>& wide = doubles ? *doubles : doubles.emplace(held.size());
            wide.fill(m_arithmetic->inputs, held, at, count);
            m_arithmetic->combine(wide.values, chunk.first + at, {wide.result(), count});
            keepSharedInfinities(wide, count);
            if (!wide.narrow(dtype(), target, count)) {
                throw Error(ErrorKind::Overflow, m_key, fmt::format("a result does not fit in {}", nameOf(dtype())),
                            "check the weights, or choose a wider dtype (--dtype)");
            }
        }
    }

    /// An infinity that every model has would otherwise become NaN.
    static void keepSharedInfinities(const Widened<double>& wide, std::size_t count)
    {
        for (std::size_t i = 0; i < count; ++i) {
            const double first = wide.values.front()[i];
            if (std::isinf(first) &&
                std::ranges::all_of(wide.values, [&](const double* in) { return in[i] == first; })) {
                wide.result()[i] = first;
            }
        }
    }

    std::shared_ptr<const Arithmetic> m_arithmetic;
    std::string m_key;
    bool m_fitsFloats;
};

} // namespace

void Arithmetic::combine(std::span<const double* const> values, std::uint64_t, std::span<double> out) const
{
    const Sum& terms = *sum();
    for (std::size_t i = 0; i < out.size(); ++i) {
        double total = -0.0;
        for (std::size_t k = 0; k < values.size(); ++k) {
            // A model with no weight has no say, even where it holds a NaN.
            total += terms.weights[k] == 0 ? -0.0 : terms.weights[k] * values[k][i];
        }
        out[i] = total / terms.divisor;
    }
}

std::shared_ptr<const Arithmetic> sumOf(std::vector<SourcePtr> inputs, std::vector<double> weights, double divisor)
{
    return std::make_shared<FixedSum>(std::move(inputs), Arithmetic::Sum{std::move(weights), divisor});
}

SourcePtr mergedSource(DType dtype, std::shared_ptr<const Arithmetic> arithmetic, std::string key)
{
    return std::make_shared<MergedSource>(dtype, std::move(arithmetic), std::move(key));
}

} // namespace wscope
