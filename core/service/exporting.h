#pragma once

#include "core/export/plan/cast_loss.h"
#include "core/export/plan/patterns.h"
#include "core/service/values.h"

namespace wscope {

using PlanPtr = std::shared_ptr<const ExportPlan>;

/// The parts of an export that the window takes in the words of the tree's filter.
struct ExportPatterns {
    std::string only;
    std::string leftOut;
    std::vector<CastRule> exceptions; // with patterns in place of each glob
    bool widensNorms = false;         // to float32
};

struct ExportPreview {
    PlanPtr plan; // null if a pattern matches nothing
    std::vector<PatternMatch> matches;
    std::string summary;    // "A folder for from_pretrained, 269 MB in bfloat16."
    bool canResume = false; // an interrupted export lies at the output
};

/// What the casts of a plan would cost.
struct CastLosses {
    PlanPtr plan;
    std::vector<std::pair<std::size_t, CastLoss>> byTensor; // positions in the plan, the worst first
    CastLoss total;
    std::size_t atRisk = 0; // tensors with a value that would overflow
};

struct ExportOutcome {
    std::uint64_t bytes = 0;
    std::size_t leftOut = 0;
};

namespace service {

ExportPreview preview(const CheckpointPtr& checkpoint, ExportOptions options, const ExportPatterns& patterns,
                      const Job& job);
/// True if the losses of one plan hold for the other.
bool haveSameCasts(const ExportPlan& a, const ExportPlan& b);
bool lossNeedsDownload(const ExportPlan& plan);
/// True if an SSH host does all of the export itself, and so can hand it to Slurm.
bool writesOnHost(const ExportPlan& plan);
/// What an export between machines moves over SSH.
std::uint64_t bytesOverLink(const ExportPlan& plan);
/// Returns a sentence that names the jobs.
std::string submitToSlurm(const ExportPlan& plan, unsigned tasks, const Job& job);
CastLosses castLosses(const PlanPtr& plan, const Job& job);
/// Plans anew, so that it sees the free space of this moment, and writes.
ExportOutcome write(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job);

} // namespace service

} // namespace wscope
