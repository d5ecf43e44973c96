#pragma once

#include "core/analysis/audit/audit.h"
#include "core/analysis/compare/conclusions.h"

/// Self-contained HTML pages with inline plots and no scripts. Write one with writeFileAtomically (io/output.h).
namespace wscope {

struct Timeline;

std::string auditReport(const Checkpoint& checkpoint, const Audit& audit, const StatsCache& cache, const Job& job = {});
std::string comparisonReport(const Comparison& comparison, const Conclusions& found, const Job& job = {});
std::string runReport(const Timeline& timeline, std::string_view name);

} // namespace wscope
