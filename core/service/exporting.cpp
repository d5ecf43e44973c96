#include "core/service/exporting.h"

#include "core/export/write/run.h"
#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "core/service/hosts/exports.h"
#include "core/service/large.h"

#include <algorithm>
#include <mutex>
#include <ranges>

namespace wscope::service {

ExportPreview preview(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    if (ssh::isAddress(options.output)) {
        return hosts::preview(checkpoint, options, job);
    }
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

bool lossNeedsDownload(const ExportPlan& plan)
{
    return isRemote(plan.source->location) && !hosts::readsInPlace(*plan.opened, plan.options);
}

bool writesOnHost(const ExportPlan& plan)
{
    return hosts::writesInPlace(*plan.opened, plan.options);
}

std::uint64_t bytesOverLink(const ExportPlan& plan)
{
    if (writesOnHost(plan)) {
        return 0;
    }
    return (ssh::isAddress(plan.source->location) ? plan.sourceBytes : 0) +
           (ssh::isAddress(plan.options.output) ? plan.outputBytes : 0);
}

std::string submitToSlurm(const ExportPlan& plan, unsigned tasks, const Job& job)
{
    return hosts::submitToSlurm(*plan.opened, plan.options, tasks, job);
}

CastLosses castLosses(const PlanPtr& plan, const Job& job)
{
    CastLosses losses{.plan = plan};
    if (hosts::readsInPlace(*plan->opened, plan->options)) {
        losses.byTensor = hosts::castLosses(*plan, job);
    } else {
        std::mutex mutex;
        measureCastLoss(*plan, job, [&](std::size_t position, const CastLoss& loss) {
            const std::scoped_lock lock(mutex);
            losses.byTensor.emplace_back(position, loss);
        });
    }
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
    if (ssh::isAddress(options.output)) {
        return hosts::write(checkpoint, options, job);
    }
    const ExportPlan plan = planExport(checkpoint, options, job);
    runExport(plan, job);
    return {plan.outputBytes, plan.layout.leftOut.size()};
}

} // namespace wscope::service
