#include "core/service/snapshot.h"

#include "core/analysis/report/report.h"
#include "core/analysis/statistics/scan_store.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/no_change.h"
#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/service/history.h"
#include "core/service/hosts/client.h"
#include "core/service/large.h"

#include <boost/unordered/unordered_flat_set.hpp>

namespace wscope::service {
namespace {

std::vector<std::uint32_t> naturalOrder(const Snapshot& snapshot)
{
    const Checkpoint& checkpoint = *snapshot.checkpoint;
    std::vector<std::uint32_t> order;
    for (std::uint32_t item = 0; item < checkpoint.tensors.size() + checkpoint.values.size(); ++item) {
        if (snapshot.isTensor(item) || snapshot.value(item).origin == ValueOrigin::State) {
            order.push_back(item);
        }
    }
    std::ranges::stable_sort(order, naturalLess,
                             [&](std::uint32_t item) { return std::string_view(snapshot.keyOf(item)); });
    return order;
}

std::vector<bool> repeatedTensors(const Checkpoint& checkpoint)
{
    boost::unordered_flat_set<const TensorSource*> seen;
    std::vector<bool> repeated;
    repeated.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        repeated.push_back(!seen.insert(tensor.stored.get()).second);
    }
    return repeated;
}

FindingsPtr findingsOf(const Snapshot& snapshot, Audit audit, bool complete)
{
    Findings findings{.audit = std::move(audit), .complete = complete};
    findings.worst.assign(snapshot.checkpoint->tensors.size(), Severity::Note);
    for (std::uint32_t position = 0; position < findings.audit.findings.size(); ++position) {
        const Finding& finding = findings.audit.findings[position];
        if (finding.severity == Severity::Note) {
            continue;
        }
        for (const std::string& key : finding.keys) {
            if (const auto tensor = snapshot.index.find(key)) {
                findings.worst[*tensor] = std::max(findings.worst[*tensor], finding.severity);
                findings.byTensor[static_cast<std::uint32_t>(*tensor)].push_back(position);
            }
        }
    }
    return shareLarge(std::move(findings));
}

SnapshotPtr indexed(const CheckpointPtr& checkpoint, const std::shared_ptr<const HistoryStep>& step,
                    std::vector<bool> edited, const Job& job)
{
    Snapshot snapshot{.checkpoint = checkpoint,
                      .recipe = step ? step->recipe() : Recipe(),
                      .index = TensorIndex(*checkpoint),
                      .step = step};
    for (std::uint32_t i = 0; i < checkpoint->tensors.size(); ++i) {
        if (const Tensor& tensor = checkpoint->tensors[i]; tensor.isEncoded() && logicalKeyOf(tensor) != tensor.key) {
            snapshot.logicalKeys.emplace(i, logicalKeyOf(tensor));
        }
    }
    hosts::remember(checkpoint, snapshot.recipe);
    snapshot.order = naturalOrder(snapshot);
    job.throwIfStopped();
    snapshot.edited = std::move(edited);
    snapshot.repeated = repeatedTensors(*checkpoint);
    snapshot.links = linkParameters(*checkpoint);
    snapshot.linksWithSteps =
        Lazy<ParameterLinks>([checkpoint](const Job&) { return linkParameters(*checkpoint, true); });
    job.throwIfStopped();
    snapshot.overview = overviewOf(*checkpoint, snapshot.links);
    snapshot.structuralFindings = findingsOf(snapshot, auditStructure(*checkpoint), false);
    return shareLarge(std::move(snapshot));
}

} // namespace

SnapshotPtr snapshotOf(Checkpoint unedited, const Job& job)
{
    std::vector<bool> edited(unedited.tensors.size());
    return indexed(shareLarge(std::move(unedited)), {}, std::move(edited), job);
}

SnapshotPtr openSnapshot(const std::string& location, const Job& job)
{
    return snapshotOf(openCheckpoint(location, {.partial = true}, job), job);
}

SnapshotPtr editedSnapshot(const Snapshot& current, const Recipe& edits, const Checkpoint& original, const Job& job)
{
    // Each edit makes and frees lists of all the tensors.
    constexpr std::size_t manyTensors = 50'000;
    if (original.tensors.size() > manyTensors) {
        startReturningMemory();
    }
    Checkpoint checkpoint = edits.size() == 1 ? applyEdit(*current.checkpoint, edits.front(), job)
                                              : applyRecipe(*current.checkpoint, edits, job);
    if (isUnchanged(*current.checkpoint, checkpoint, job)) {
        return nullptr;
    }
    const auto step = makeLarge<HistoryStep>(current.step, *current.checkpoint, current.index, checkpoint, edits);
    std::vector<bool> edited = editedTensors(original, checkpoint);
    return indexed(shareLarge(std::move(checkpoint)), step, std::move(edited), job);
}

SnapshotPtr snapshotAt(const std::shared_ptr<const HistoryStep>& step, const CheckpointPtr& original, const Job& job)
{
    if (!step) {
        return indexed(original, {}, std::vector<bool>(original->tensors.size()), job);
    }
    Checkpoint checkpoint = step->rebuild(*original, job);
    std::vector<bool> edited = editedTensors(*original, checkpoint);
    return indexed(shareLarge(std::move(checkpoint)), step, std::move(edited), job);
}

FindingsPtr scan(const Snapshot& snapshot, StatsCache& cache, const Job& job)
{
    if (const auto hosted = hosts::nameOf(*snapshot.checkpoint)) {
        return findingsOf(snapshot, hosts::scan(*hosted, *snapshot.checkpoint, cache, job), true);
    }
    if (snapshot.recipe.empty()) {
        ScanStore().scan(*snapshot.checkpoint, cache, job);
    }
    return findingsOf(snapshot, auditCheckpoint(*snapshot.checkpoint, cache, job), true);
}

FindingsPtr withoutAccepted(const Snapshot& snapshot, const FindingsPtr& findings,
                            const std::function<bool(const Finding&)>& isAccepted)
{
    if (std::ranges::none_of(findings->audit.findings, isAccepted)) {
        return findings;
    }
    Audit audit = findings->audit;
    audit.ignore(isAccepted);
    return findingsOf(snapshot, std::move(audit), findings->complete);
}

std::string report(const Checkpoint& checkpoint, const Findings& findings, StatsCache& cache, const Job& job)
{
    if (const auto hosted = hosts::nameOf(checkpoint)) {
        return hosts::report(*hosted, job);
    }
    const Audit audit = findings.complete ? findings.audit : auditCheckpoint(checkpoint, cache, job);
    return auditReport(checkpoint, audit, cache, job);
}

bool needsDownload(const Checkpoint& checkpoint)
{
    return isRemote(checkpoint.location) && !hosts::nameOf(checkpoint);
}

void checkSource(const Checkpoint& checkpoint, const Job& job)
{
    const auto hosted = hosts::nameOf(checkpoint);
    hosted ? hosts::checkUnchanged(*hosted, job) : checkUnchanged(checkpoint);
}

Overview overview(const Snapshot& snapshot, std::span<const std::uint32_t> tensors)
{
    std::vector<bool> chosen(snapshot.checkpoint->tensors.size());
    for (const std::uint32_t position : tensors) {
        chosen[position] = true;
    }
    return overviewOf(*snapshot.checkpoint, snapshot.links, chosen);
}

const std::string& firstTiedKey(const Snapshot& snapshot, std::uint32_t position)
{
    return std::ranges::find(snapshot.checkpoint->tensors, snapshot.tensor(position).stored, &Tensor::stored)->key;
}

} // namespace wscope::service

const std::string& wscope::Snapshot::keyOf(std::uint32_t item) const
{
    if (!isTensor(item)) {
        return value(item).key;
    }
    const auto logical = logicalKeys.find(item);
    return logical != logicalKeys.end() ? logical->second : tensor(item).key;
}
