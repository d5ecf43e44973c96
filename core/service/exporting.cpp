#include "core/service/exporting.h"

#include "core/base/numbers.h"
#include "core/export/write/run.h"
#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "core/service/hosts/exports.h"
#include "core/service/large.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <mutex>
#include <ranges>

namespace wscope::service {
namespace {

std::string summaryOf(const ExportPlan& plan)
{
    std::map<std::string, std::uint64_t> elements;
    for (const PlannedTensor& tensor : plan.tensors) {
        elements[tensor.writtenLabel()] += tensor.isCompanion ? 0 : tensor.written->elements();
    }
    const auto most = std::ranges::max_element(elements, {}, [](const auto& entry) { return entry.second; });
    const bool hasConfig = std::ranges::count(plan.layout.files, "config.json", &FileLayout::name) > 0;
    const bool isForLoading = plan.options.inference || plan.options.transformersLayout || !plan.options.like.empty();
    const std::string what = hasConfig && isForLoading && plan.faults.empty() && infoOf(plan.options.target).splits
                                 ? "A folder for from_pretrained"
                                 : fmt::format("One {}", infoOf(plan.options.target).label);
    const std::string size = formatBytes(plan.outputBytes);
    if (most == elements.end()) {
        return fmt::format("{}, {}.", what, size);
    }
    return fmt::format("{}, {}{} in {}.", what, size, elements.size() > 1 ? ", mostly" : "", most->first);
}

} // namespace

ExportPreview preview(const CheckpointPtr& checkpoint, ExportOptions options, const ExportPatterns& patterns,
                      const Job& job)
{
    ExportPreview result;
    const auto globsOf = [&](const std::string& text) {
        std::vector<std::string> globs;
        for (PatternMatch& match : matchPatterns(*checkpoint, text)) {
            std::ranges::copy(match.globs, std::back_inserter(globs));
            result.matches.push_back(std::move(match));
        }
        return globs;
    };
    std::ranges::move(globsOf(patterns.only), std::back_inserter(options.selection.keys));
    std::ranges::move(globsOf(patterns.leftOut), std::back_inserter(options.selection.drop));
    for (const std::string& glob : patterns.widensNorms ? normGlobsOf(*checkpoint) : std::vector<std::string>()) {
        options.casts.push_back({glob, DType::Float32});
    }
    for (const CastRule& exception : patterns.exceptions) {
        for (const std::string& glob : globsOf(exception.glob)) {
            options.casts.push_back({glob, exception.dtype});
        }
    }
    if (std::ranges::any_of(result.matches, [](const PatternMatch& match) { return match.keys.empty(); })) {
        return result;
    }
    if (ssh::isAddress(options.output)) {
        const ExportPreview there = hosts::preview(checkpoint, options, job);
        result.plan = there.plan;
        result.canResume = there.canResume;
    } else {
        result.plan = shareLarge(planExport(checkpoint, options, job, Auditing::Always));
        result.canResume = hasInterruptedExport(options.output);
    }
    result.summary = summaryOf(*result.plan);
    return result;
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
