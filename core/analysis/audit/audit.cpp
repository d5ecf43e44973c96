#include "core/analysis/audit/audit.h"

#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

using checks::Subject;

Subject checkStructure(const Checkpoint& checkpoint, const Job& job)
{
    Subject subject{
        .checkpoint = checkpoint, .job = job, .links = linkParameters(checkpoint), .findings = checkpoint.findings};
    job.throwIfStopped();
    checks::dangerousGlobals(subject);
    checks::missingLayers(subject);
    checks::emptyWeights(subject);
    checks::configDType(subject);
    checks::wrapperPrefixes(subject);
    checks::missingScales(subject);
    checks::quantizationMismatches(subject);
    checks::unknownQuantization(subject);
    return subject;
}

void checkForErrors(Subject& subject, const StatsCache& cache)
{
    const std::vector<Tensor>& tensors = subject.checkpoint.tensors;
    subject.stats.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
        subject.job.throwIfStopped();
        subject.stats.push_back(cache.find(tensor.values));
    }
    const std::vector<bool> explained = checks::faultyCompanions(subject);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        subject.stats[i] = explained[i] ? std::nullopt : subject.stats[i];
    }
    const auto failed =
        subject.tensorsWhere([&](std::size_t i) { return !subject.stats[i] && !explained[i] && cache.failure(tensors[i].values); });
    subject.reportEach(failed, [&](std::size_t i) {
        return Finding{
            "damaged",
            Severity::Error,
            {},
            fmt::format("{} could not be read: {}.", tensors[i].key, cache.failure(tensors[i].values)->what()),
            "Its values are unknown, and it cannot be exported.",
            "Reload the checkpoint if it has changed; otherwise copy or download it again."};
    });
    checks::notFinite(subject);
    checks::negativeSecondMoments(subject);
}

Audit auditOf(Subject& subject, const StatsCache* cache)
{
    Audit audit{.findings = std::move(subject.findings)};
    std::ranges::stable_sort(audit.findings, std::greater(), &Finding::severity);
    for (std::size_t i = 0; i < subject.checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = subject.checkpoint.tensors[i];
        if (const Error* problem = tensor.values->problem()) {
            audit.notScanned.push_back({tensor.key, problem->cause()});
        } else if (cache != nullptr && cache->find(tensor.values)) {
            ++audit.scannedTensors;
        } else if (const auto failure = cache != nullptr ? cache->failure(tensor.values) : std::nullopt) {
            audit.notScanned.push_back({tensor.key, failure->cause()});
        }
    }
    return audit;
}

} // namespace

std::size_t Audit::count(Severity severity) const
{
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
}

std::string Audit::summary() const
{
    std::vector<std::string> counts;
    for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
        if (count(severity) > 0) {
            counts.push_back(countOf(count(severity), nameOf(severity)));
        }
    }
    std::string text = counts.empty() ? "No findings" : listOf(counts);
    text += scannedTensors > 0 ? " in " + countOf(scannedTensors, "tensor") : ", with no values scanned";
    return notScanned.empty() ? text
                              : fmt::format("{}; {} could not be scanned", text, countOf(notScanned.size(), "tensor"));
}

Audit auditStructure(const Checkpoint& checkpoint)
{
    Subject subject = checkStructure(checkpoint, Job::current());
    return auditOf(subject, nullptr);
}

Audit auditCheckpoint(const Checkpoint& checkpoint, StatsCache& cache, const Job& job)
{
    scanStats(checkpoint, cache, job);
    Subject subject = checkStructure(checkpoint, job);
    checkForErrors(subject, cache);
    checks::oddOnesAmongPeers(subject);
    checks::untrainedAdapter(subject);
    checks::masterWeights(subject);
    checks::replicas(subject);
    checks::halvable(subject);
    checks::untrainedRows(subject);
    checks::beyondFloat16(subject);
    return auditOf(subject, &cache);
}

std::vector<Finding> auditErrors(const Checkpoint& checkpoint, const StatsCache& cache, const Job& job)
{
    Subject subject = checkStructure(checkpoint, job);
    checkForErrors(subject, cache);
    std::erase_if(subject.findings, [](const Finding& finding) { return finding.severity != Severity::Error; });
    return std::move(subject.findings);
}

} // namespace wscope
