#include "core/service/editing.h"

#include "core/analysis/audit/check_table.h"
#include "core/export/write/run.h"
#include "core/formats/opening/open.h"
#include "core/service/hosts/exports.h"

namespace wscope::service {

AdapterPreview adapterPreview(const Checkpoint& checkpoint, const Edit& edit, const Job& job)
{
    return previewAdapter(checkpoint, edit, job);
}

std::vector<Finding> loadFaultsIn(const Findings& findings)
{
    std::vector<Finding> faults;
    std::ranges::copy_if(findings.audit.findings, std::back_inserter(faults), [](const Finding& finding) {
        const Check* check = findCheck(finding.check);
        // A save writes a pickle of its own.
        return check != nullptr && check->needs == Needs::Index && finding.severity == Severity::Error &&
               finding.check != "dangerous-pickle";
    });
    return faults;
}

ExportOutcome writeMerge(const MergeOptions& merging, const ExportOptions& options, const Job& job)
{
    if (const std::optional<ExportOutcome> there = hosts::writeMerge(merging, options, job)) {
        return *there;
    }
    const auto open = [&](const std::string& location) { return openCheckpoint(location, {}, job); };
    return write(std::make_shared<const Checkpoint>(mergeCheckpoints(merging, options.selection, open, job)), options,
                 job);
}

Extraction writeAdapter(const Checkpoint& base, const Checkpoint& tuned, std::size_t rank, const ExportOptions& options,
                        const Job& job)
{
    checkAdapterOutput(options, base, tuned);
    Extraction extraction = extractAdapter(base, tuned, {.rank = rank}, job);
    write(std::make_shared<const Checkpoint>(extraction.adapter), options, job);
    extraction.adapter.tensors.clear();
    return extraction;
}

} // namespace wscope::service
