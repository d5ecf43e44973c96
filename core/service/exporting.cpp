#include "core/service/exporting.h"

#include "core/export/write/run.h"
#include "core/service/large.h"

#include <algorithm>
#include <mutex>
#include <ranges>

namespace wscope::service {

ExportPreview preview(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    return {shareLarge(planExport(checkpoint, options, job)), hasInterruptedExport(options.output)};
}

bool haveSameCasts(const ExportPlan& a, const ExportPlan& b)
{
    return a.options.onOverflow == b.options.onOverflow && a.options.quantize == b.options.quantize &&
           a.options.dtype == b.options.dtype &&
           std::ranges::equal(a.tensors, b.tensors, [](const PlannedTensor& one, const PlannedTensor& other) {
               return one.source.stored == other.source.stored && one.written->dtype() == other.written->dtype();
           });
}

CastLosses castLosses(const PlanPtr& plan, const Job& job)
{
    CastLosses losses{.plan = plan};
    std::mutex mutex;
    measureCastLoss(*plan, job, [&](std::size_t position, const CastLoss& loss) {
        const std::scoped_lock lock(mutex);
        losses.byTensor.emplace_back(position, loss);
    });
    std::ranges::sort(losses.byTensor, std::greater(), [&](const auto& one) {
        // Quantizing turns small values to zero by design, so there the error alone says what is worst.
        const double error = plan->options.quantize.empty() ? 0 : one.second.rounding.relativeL2();
        return std::tuple(one.second.overflows, error, one.second.flushedToZero, one.second.rounding.largestFinite,
                          ~one.first);
    });
    for (const CastLoss& loss : losses.byTensor | std::views::values) {
        losses.total += loss;
        losses.atRisk += loss.overflows > 0 ? 1 : 0;
    }
    return losses;
}

ExportOutcome write(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    const ExportPlan plan = planExport(checkpoint, options, job);
    runExport(plan, job);
    return {plan.outputBytes, plan.layout.leftOut.size()};
}

} // namespace wscope::service
