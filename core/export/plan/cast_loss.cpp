#include "core/export/plan/cast_loss.h"

#include "core/base/scratch.h"
#include "core/edit/casting.h"
#include "core/kernels/moments.h"
#include "core/tensor/reduce.h"

#include <cmath>

namespace wscope {
namespace {

/// Takes what did not fit out of both, so that it does not swamp the rounding error.
void zeroOverflows(DType dtype, std::span<double> before, std::span<double> after)
{
    const NumericRange range = rangeOf(dtype);
    std::array<std::byte, sizeof(double)> spare{};
    for (std::size_t i = 0; i < before.size(); ++i) {
        const bool isInside = before[i] <= range.largest && before[i] >= range.lowest;
        if (!isInside && cast(DType::Float64, std::as_bytes(before.subspan(i)).data(), dtype, spare.data(), 1) > 0) {
            before[i] = after[i] = 0;
        }
    }
}

CastLoss lossOfChunk(DType from, const std::byte* data, DType to, std::size_t count)
{
    const Scratch narrow(byteCount(to, count));
    const Scratch wide(2 * count * sizeof(double));
    const std::span<double> before = wide.as<double>().first(count);
    const std::span<double> after = wide.as<double>().last(count);
    CastLoss loss{.overflows = cast(from, data, to, narrow.data(), count)};
    if (loss.overflows == 0) {
        loss.rounding = differenceOf(from, data, to, narrow.data(), count);
        loss.flushedToZero = momentsOf(to, narrow.data(), count).zero;
        loss.flushedToZero -=
            loss.flushedToZero > 0 ? std::min(loss.flushedToZero, momentsOf(from, data, count).zero) : 0;
        return loss;
    }
    toDoubles(from, data, before.data(), count);
    toDoubles(to, narrow.data(), after.data(), count);
    zeroOverflows(to, before, after);
    for (std::size_t i = 0; i < count; ++i) {
        loss.flushedToZero += after[i] == 0 && before[i] != 0 ? 1 : 0;
    }
    loss.rounding =
        differenceOf(DType::Float64, std::as_bytes(before).data(), DType::Float64, std::as_bytes(after).data(), count);
    return loss;
}

/// Casts `input` as the writer will, but counts the values that do not fit instead of refusing them.
CastLoss lossOfCast(const TensorSource& input, DType dtype, const Job& job)
{
    return reduceStretches<CastLoss>(input.elements(), input.readHint(), job, [&](ElementRange stretch) {
        CastLoss loss;
        forEachChunk(input, stretch, job, [&](ElementRange chunk, const std::byte* data) {
            loss += lossOfChunk(input.dtype(), data, dtype, chunk.count);
        });
        return loss;
    });
}

CastLoss lossBetween(const TensorSource& source, const TensorSource& written, const Job& job)
{
    return reduceStretches<CastLoss>(
        source.elements(), combined(source.readHint(), written.readHint()), job, [&](ElementRange stretch) {
            CastLoss loss;
            forEachChunkOfBoth(source, written, stretch, job,
                               [&](ElementRange chunk, const std::byte* before, const std::byte* after) {
                                   loss.rounding +=
                                       differenceOf(source.dtype(), before, written.dtype(), after, chunk.count);
                                   const std::uint64_t zeros = momentsOf(written.dtype(), after, chunk.count).zero;
                                   loss.flushedToZero +=
                                       zeros - std::min(zeros, momentsOf(source.dtype(), before, chunk.count).zero);
                               });
            return loss;
        });
}

CastLoss lossOf(const PlannedTensor& tensor, const Job& job)
{
    const DType dtype = tensor.written->dtype();
    const bool isQuantizedAnew = tensor.encoding && tensor.written->shape() != tensor.source.shape();
    const SourcePtr& input = isQuantizedAnew ? tensor.source.values : castInput(tensor.source, dtype);
    if (tensor.writtenValues == tensor.written && input == tensor.source.values) {
        return lossOfCast(*input, dtype, job);
    }
    // Codes that keep their scales can overflow too, and then the written values cannot be read.
    if (input != tensor.source.values) {
        if (const CastLoss loss = lossOfCast(*input, dtype, job.silent()); loss.overflows > 0) {
            return loss;
        }
    }
    return lossBetween(*tensor.source.values, *tensor.writtenValues, job);
}

} // namespace

CastLoss& CastLoss::operator+=(const CastLoss& other)
{
    overflows += other.overflows;
    flushedToZero += other.flushedToZero;
    rounding += other.rounding;
    return *this;
}

void measureCastLoss(const ExportPlan& plan, const Job& job,
                     const std::function<void(std::size_t, const CastLoss&)>& onResult)
{

    std::uint64_t bytes = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        bytes += tensor.isCast() ? tensor.source.values->bytes() : 0;
    }
    job.beginStage("Measuring the cast", bytes);
    parallelFor(plan.tensors.size(), job, [&](std::size_t i) {
        if (plan.tensors[i].isCast()) {
            onResult(i, lossOf(plan.tensors[i], job));
        }
    });
}

} // namespace wscope
