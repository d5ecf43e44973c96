#include "core/analysis/compare/explain.h"

#include "core/analysis/compare/measure.h"
#include "core/analysis/compare/quantization_error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/kernels/cast.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/mapped_source.h"
#include "core/tensor/reduce.h"
#include "core/tensor/views.h"

#include <bit>
#include <cmath>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Unrelated tensors of one scale lie about 1.4 apart in relative L2, and 2-bit quantization gives 0.4.
constexpr double related = 0.6;
/// Realigning must bring the sides at least this much closer than they are as stored.
constexpr double improvement = 0.8;

SourcePtr firstRows(const SourcePtr& source, std::uint64_t rows)
{
    Shape shape = source->shape();
    shape[0] = std::min(shape[0], rows);
    return viewSource(source, shape, 0, rowMajorStrides(shape));
}

/// llama.cpp interleaves the two halves of each head's rows. `undo` turns its order back into Hugging Face's.
SourcePtr rotaryOrder(const SourcePtr& source, std::uint64_t headRows, bool undo)
{
    const std::uint64_t rows = source->shape()[0];
    const std::uint64_t width = source->elements() / rows;
    const std::uint64_t inner = undo ? 2 : headRows / 2;
    const SourcePtr view = viewSource(source, {rows / headRows, inner, headRows / inner, width}, 0,
                                      {headRows * width, width, inner * width, 1});
    return reinterpretSource(view, source->dtype(), source->shape());
}

/// A sum over rows of a hash of each, which no reordering of rows changes.
std::uint64_t hashOfRowSet(const TensorSource& source, const Job& job)
{
    const auto mixed = [](std::uint64_t x) {
        x = (x ^ (x >> 32U)) * 0x9E3779B97F4A7C15U;
        return (x ^ (x >> 29U)) * 0xBF58476D1CE4E5B9U + 1;
    };
    const std::uint64_t width = source.elements() / source.shape()[0];
    std::uint64_t sum = 0;
    std::uint64_t row = 0;
    std::uint64_t column = 0;
    forEachChunkAsDoubles(source, {0, source.elements()}, job, [&](std::uint64_t, std::span<const double> values) {
        for (const double value : values) {
            row = mixed(row ^ std::bit_cast<std::uint64_t>(value + 0.0));
            if (++column == width) {
                sum += mixed(row);
                row = column = 0;
            }
        }
    });
    return sum;
}

std::string outcomeOf(const Measured& measured)
{
    if (measured.difference.changed == 0) {
        return "are equal";
    }
    if (measured.leftIsCast || measured.rightIsCast) {
        return "are exactly a cast";
    }
    return fmt::format("differ by {} in L2", formatShare(measured.difference.relativeL2()));
}

class Explainer {
public:
    Explainer(const Tensor& left, const Tensor& right, PairResult& result, const Job& job)
        : m_leftTensor(left), m_rightTensor(right), m_left(left.values), m_right(right.values), m_result(result),
          m_job(job),
          m_bound(result.difference ? std::min(related, improvement * result.difference->relativeL2()) : related)
    {
    }

    void run()
    {
        if (m_result.difference && m_bound > 0 && tryNormOffset()) {
            return;
        }
        const bool farApart = !m_result.difference || m_result.difference->relativeL2() > related / 2;
        if (farApart && m_left->elements() > 0 && m_right->elements() > 0 && !m_left->shape().empty()) {
            std::ignore = tryTranspose() || tryRotaryOrder() || tryAnyRowOrder() || tryCommonRows() || tryReshape();
        }
        judgeQuantization(m_leftTensor, m_rightTensor, m_result, m_job);
    }

private:
    Measured measure(const SourcePtr& left, const SourcePtr& right) const
    {
        return measureDifference(*left, *right, {}, m_job);
    }

    double probe(const SourcePtr& right, std::uint64_t rows) const
    {
        return measure(firstRows(m_left, rows), firstRows(right, rows)).difference.relativeL2();
    }

    /// Takes this realignment if it brings the sides within `bound`.
    bool accept(const SourcePtr& left, const SourcePtr& right, const std::string& reason, double bound)
    {
        const Measured measured = measure(left, right);
        const Difference& difference = measured.difference;
        if (difference.relativeL2() > bound) {
            return false;
        }

        m_result.explanation = fmt::format("{} {}.", reason, outcomeOf(measured));
        m_result.realigned = std::make_shared<Realigned>(Realigned{left, right, difference});
        return true;
    }

    bool tryTranspose()
    {
        const Shape& shape = m_left->shape();
        if (shape.size() != 2 || m_right->shape() != Shape{shape[1], shape[0]}) {
            return false;
        }
        const SourcePtr turned = viewSource(m_right, shape, 0, {1, shape[0]});
        // A corner of both is cheap to read, and nearly always says no.
        const Shape corner{std::min<std::uint64_t>(shape[0], 32), std::min<std::uint64_t>(shape[1], 32)};
        const Measured glimpse =
            measure(viewSource(m_left, corner, 0, {shape[1], 1}), viewSource(m_right, corner, 0, {1, shape[0]}));
        return glimpse.difference.relativeL2() <= related &&
               accept(m_left, turned, "One side is the transpose of the other; turned back, the values", m_bound);
    }

    /// Gemma scales by 1 + w, and llama.cpp stores that sum, in float32.
    bool tryNormOffset()
    {
        if (m_left->shape().size() != 1 || m_left->shape() != m_right->shape() ||
            meaningOf(m_leftTensor.key).module != ModuleKind::Norm) {
            return false;
        }
        const auto plusOne = [](const SourcePtr& source) {
            return mappedSource(DType::Float64, source, nullptr, [](std::span<double> values, std::span<const double>) {
                std::ranges::for_each(values, [](double& value) { value += 1; });
            });
        };
        const double rounding = std::min(0.004, m_bound / 10);
        const std::string reason =
            "One side holds 1 + the other, as GGUF does for Gemma's norms; allowing for that, the values";
        return accept(plusOne(m_left), m_right, reason, rounding) || accept(m_left, plusOne(m_right), reason, rounding);
    }

    bool tryRotaryOrder()
    {
        const auto isQueryOrKey = [](const std::string& key) {
            const ModuleKind kind = meaningOf(key).module;
            return kind == ModuleKind::Query || kind == ModuleKind::Key;
        };
        if (m_left->shape() != m_right->shape() ||
            (!isQueryOrKey(m_leftTensor.key) && !isQueryOrKey(m_rightTensor.key))) {
            return false;
        }
        constexpr std::uint64_t largestHead = 512;
        const std::uint64_t rows = m_left->shape()[0];
        SourcePtr best;
        double bestDistance = m_bound;
        std::uint64_t bestHead = 0;
        for (std::uint64_t head = 4; head <= std::min(rows, largestHead); head += 2) {
            for (const bool undo : {true, false}) {
                const SourcePtr candidate = rows % head == 0 ? rotaryOrder(m_right, head, undo) : nullptr;
                if (const double distance = candidate ? probe(candidate, std::max<std::uint64_t>(head, 16)) : 1;
                    distance < bestDistance) {
                    std::tie(best, bestDistance, bestHead) = std::tuple(candidate, distance, head);
                }
            }
        }
        return best &&
               accept(
                   m_left, best,
                   fmt::format(
                       "Rows are permuted within heads of {}, as GGUF does to Q and K; put back in order, the values",
                       bestHead),
                   m_bound);
    }

    bool tryAnyRowOrder()
    {
        const std::optional<Difference>& stored = m_result.difference;
        if (!stored || std::abs((stored->rightSquares / stored->leftSquares).value() - 1) > 1e-6 ||
            hashOfRowSet(*m_left, m_job) != hashOfRowSet(*m_right, m_job)) {
            return false;
        }
        m_result.explanation =
            fmt::format("The {} are the same, but permuted.", m_left->shape().size() > 1 ? "rows" : "values");
        return true;
    }

    bool tryCommonRows()
    {
        const Shape& left = m_left->shape();
        const Shape& right = m_right->shape();
        if (left.size() != right.size() || left[0] == right[0] ||
            !std::equal(left.begin() + 1, left.end(), right.begin() + 1)) {
            return false;
        }
        const std::uint64_t common = std::min(left[0], right[0]);
        const std::string reason =
            fmt::format("{} {} on the right; the {} in common", countOf(std::max(left[0], right[0]) - common, "row"),
                        right[0] > left[0] ? "added" : "removed", formatInteger(common));
        return accept(firstRows(m_left, common), firstRows(m_right, common), reason, INFINITY);
    }

    bool tryReshape()
    {
        return m_left->shape() != m_right->shape() && m_left->elements() == m_right->elements() &&
               accept(m_left, reinterpretSource(m_right, m_right->dtype(), m_left->shape()),
                      "Only the shape differs; in order, the values", m_bound);
    }

    const Tensor& m_leftTensor;
    const Tensor& m_rightTensor;
    SourcePtr m_left;
    SourcePtr m_right;
    PairResult& m_result;
    const Job& m_job;
    double m_bound;
};

} // namespace

void explainDifference(const Tensor& left, const Tensor& right, PairResult& result, const Job& job)
{
    Explainer(left, right, result, job).run();
}

} // namespace wscope
