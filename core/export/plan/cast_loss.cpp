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
    const auto inputOf = [](const PlannedTensor& tensor) -> const TensorSource& {
        return *castInput(tensor.source, tensor.written->dtype());
    };
    std::uint64_t bytes = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        bytes += tensor.isCast() ? inputOf(tensor).bytes() : 0;
    }
    job.beginStage("Measuring the cast", bytes);
    parallelFor(plan.tensors.size(), job, [&](std::size_t i) {
        if (!plan.tensors[i].isCast()) {
            return;
        }
        const TensorSource& input = inputOf(plan.tensors[i]);
        onResult(i, reduceStretches<CastLoss>(input.elements(), input.readHint(), job, [&](ElementRange stretch) {
                     CastLoss loss;
                     forEachChunk(input, stretch, job, [&](ElementRange chunk, const std::byte* data) {
                         loss += lossOfChunk(input.dtype(), data, plan.tensors[i].written->dtype(), chunk.count);
                     });
                     return loss;
                 }));
    });
}

} // namespace wscope
