#include "core/service/hosts/server.h"

#include "core/analysis/compare/value_matching.h"
#include "core/analysis/maps/vocabulary.h"
#include "core/export/plan/output_place.h"
#include "core/export/write/run.h"
#include "core/io/platform/output.h"
#include "core/io/ssh/files.h"
#include "core/service/editing.h"
#include "core/service/hosts/calls.h"
#include "core/service/hosts/subjects.h"
#include "core/service/parts.h"

#include <future>

namespace wscope::hosts {
namespace {

using ssh::Caller;
using ssh::Nothing;

Locate::Reply locate(const Locate& call, const Caller& caller)
{
    const std::string path = normaliseLocation(call.path);
    if (call.listsOnly || (call.asRun && service::stepsInside(path, caller.job) > 0)) {
        return service::listRun(path, caller.job);
    }
    try {
        openAhead(call.path, caller.job);
        return std::nullopt;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::SeveralCheckpoints) {
            throw;
        }
    }
    return service::listRun(path, caller.job);
}

Nothing checkFiles(const CheckUnchanged& call, const Caller& caller)
{
    checkUnchanged(*checkpointNamed(call.checkpoint, caller.job).snapshot->checkpoint);
    return {};
}

Audit scan(const Scan& call, const Caller& caller)
{
    const OpenCheckpoint open = checkpointNamed(call.checkpoint, caller.job);
    const std::vector<Tensor>& tensors = open.snapshot->checkpoint->tensors;
    std::vector<bool> isSent(tensors.size());
    const auto sendNews = [&] {
        constexpr std::size_t mostAtOnce = 20'000;
        Scan::Part part;
        for (std::uint32_t i = 0; i < tensors.size(); ++i) {
            if (!isSent[i]) {
                Scan::Measured measured{i, open.stats->find(tensors[i].values), open.stats->failure(tensors[i].values)};
                isSent[i] = measured.stats || measured.failure;
                part.insert(part.end(), isSent[i] ? 1 : 0, measured);
            }
            if (part.size() == mostAtOnce || (i + 1 == tensors.size() && !part.empty())) {
                caller.sendPart(wire::encode(std::exchange(part, {})));
            }
        }
    };
    auto scanning = std::async(std::launch::async, [&] {
        const JobScope scope(caller.job);
        return service::scan(*open.snapshot, *open.stats, caller.job);
    });
    while (scanning.wait_for(std::chrono::milliseconds(400)) != std::future_status::ready) {
        sendNews();
    }
    sendNews();
    return scanning.get()->audit;
}

std::string report(const WriteReport& call, const Caller& caller)
{
    if (call.subject.right) {
        return service::report(measuredComparison(call.subject, caller.job), caller.job);
    }
    const OpenCheckpoint open = checkpointNamed(call.subject.left, caller.job);
    return service::report(*open.snapshot->checkpoint, {}, *open.stats, caller.job);
}

LayerMap mapLayers(const MapLayers& call, const Caller& caller)
{
    const auto requireBelow = [&](std::size_t count) {
        wire::require(std::ranges::all_of(call.positions, [&](std::uint32_t position) { return position < count; }));
    };
    if (call.subject.right) {
        const Comparison comparison = measuredComparison(call.subject, caller.job);
        requireBelow(comparison.results.size());
        return service::layerMap(comparison, call.positions, call.request, caller.job);
    }
    const OpenCheckpoint open = checkpointNamed(call.subject.left, caller.job);
    requireBelow(open.snapshot->checkpoint->tensors.size());
    return service::layerMap(*open.snapshot, *open.stats, call.positions, call.request, caller.job);
}

Stats measure(const Measure& call, const Caller& caller)
{
    StatsCache unused;
    return service::statistics(valuesNamed(call.values, caller.job), unused, caller.job);
}

Histograms countBins(const CountBins& call, const Caller& caller)
{
    std::vector<Values> all;
    std::ranges::transform(call.values, std::back_inserter(all),
                           [&](const ValuesName& name) { return valuesNamed(name, caller.job); });
    return service::histograms(all, call.request, caller.job);
}

std::vector<double> findQuantiles(const FindQuantiles& call, const Caller& caller)
{
    return service::quantiles(valuesNamed(call.values, caller.job), call.shares, caller.job);
}

Spectrum findSpectrum(const FindSpectrum& call, const Caller& caller)
{
    return service::spectrum(valuesNamed(call.values, caller.job), call.request, caller.job);
}

HeatMap drawHeatMap(const DrawHeatMap& call, const Caller& caller)
{
    return service::heatMap(valuesNamed(call.values, caller.job), call.request, caller.job);
}

Cells cells(const ReadCells& call, const Caller& caller)
{
    return service::cells(valuesNamed(call.values, caller.job), call.plane, call.region, caller.job);
}

std::string readElements(const ReadElements& call, const Caller& caller)
{
    const SourcePtr source = valuesNamed(call.values, caller.job).source();
    wire::require(call.range.count <= ssh::largestFrame && call.range.first <= source->elements() &&
                  call.range.end() <= source->elements());
    std::string bytes(byteCount(source->dtype(), call.range.count), '\0');
    source->read(call.range, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

Search::Reply search(const Search& call, const Caller& caller)
{
    return service::search(valuesNamed(call.values, caller.job), call.sought, call.from, caller.job);
}

CodeUsage countCodes(const CountCodes& call, const Caller& caller)
{
    const Tensor weight = tensorNamed(call.weight, caller.job);
    wire::require(service::hasCodes(weight));
    return service::codeUsage(weight, caller.job);
}

Ranking rankParts(const RankParts& call, const Caller& caller)
{
    const TensorName& first = call.values.tensor;
    if (!call.ofPair) {
        return service::partsOfTensor(*checkpointNamed(first.subject.left, caller.job).snapshot, first.position,
                                      caller.job);
    }
    const Tensor left = tensorNamed(first, caller.job);
    const Tensor right = tensorNamed(call.values.other.value(), caller.job);
    const bool isRealigned = call.values.kind == ValuesName::Kind::RealignedDifference;
    PairValues pair =
        service::valuesOf(&left, &right, isRealigned ? measurePair(left, right, {}, caller.job) : PairResult());
    pair.parts = call.ofPair;
    const Comparison sides{holderOf(first, caller.job), holderOf(*call.values.other, caller.job)};
    pair.vocabulary = Lazy<std::vector<std::string>>([&](const Job&) { return vocabularyOf(sides); });
    return service::partsOfPair(pair, caller.job);
}

PairFacts factsOf(std::size_t pair, const PairResult& result)
{
    PairFacts facts{
        pair, result.status, result.difference, result.explanation, {}, result.quantizationError, result.usualError};
    if (const auto& sides = result.realigned) {
        facts.realigned = {sides->left->dtype(), sides->right->dtype(), sides->left->shape(), sides->difference};
    }
    return facts;
}

Nothing compare(const Compare& call, const Caller& caller)
{
    wire::require(comparisonNamed(call.subject, caller.job)->results.size() == call.pairs);
    measuredComparison(call.subject, caller.job, [&](std::size_t pair, const PairResult& result) {
        caller.sendPart(wire::encode(factsOf(pair, result)));
    });
    return {};
}

PairFacts comparePair(const ComparePair& call, const Caller& caller)
{
    return factsOf(0, measurePair(tensorNamed(call.pair.tensor, caller.job),
                                  tensorNamed(call.pair.other.value(), caller.job), call.tolerance, caller.job));
}

Conclusions conclude(const Conclude& call, const Caller& caller)
{
    return conclusionsOf(measuredComparison(call.subject, caller.job), caller.job);
}

MatchValues::Reply matchValues(const MatchValues& call, const Caller& caller)
{
    const CheckpointPtr left = checkpointNamed(call.subject.left, caller.job).snapshot->checkpoint;
    const CheckpointPtr right = checkpointNamed(call.subject.right.value(), caller.job).snapshot->checkpoint;
    MatchValues::Reply rules;
    std::ranges::transform(rulesFromValues(*left, *right, alignOptionsOf(call.subject), caller.job),
                           std::back_inserter(rules), &RenameRule::text);
    return rules;
}

Timeline scanRun(const ScanRun& call, const Caller& caller)
{
    auto shown = std::chrono::steady_clock::now();
    const auto show = [&](const ScannedRun& soFar) {
        if (std::chrono::steady_clock::now() - shown > std::chrono::seconds(3)) {
            caller.sendPart(wire::encode(*soFar.timeline));
            shown = std::chrono::steady_clock::now();
        }
    };
    return *service::scanRun(normaliseLocation(call.folder), call.checkpoints, caller.job, show).timeline;
}

PlanExport::Reply plan(const PlanExport& call, const Caller& caller)
{
    const std::string output = normaliseLocation(call.options.output);
    PlanExport::Reply reply{freeSpaceAt(output), isOccupied(output, infoOf(call.options.target).isFolder()),
                            hasInterruptedExport(output)};
    if (call.checkpoint) {
        const ExportPlan planned =
            planExport(checkpointNamed(*call.checkpoint, caller.job).snapshot->checkpoint, call.options, caller.job);
        reply.outputBytes = planned.outputBytes;
        reply.notes = planned.layout.notes;
    }
    return reply;
}

MeasureLoss::Reply measureLoss(const MeasureLoss& call, const Caller& caller)
{
    const CheckpointPtr checkpoint = checkpointNamed(call.checkpoint, caller.job).snapshot->checkpoint;
    return service::castLosses(std::make_shared<const ExportPlan>(planExport(checkpoint, call.options, caller.job)),
                               caller.job)
        .byTensor;
}

ExportOutcome write(const Export& call, const Caller& caller)
{
    return service::write(checkpointNamed(call.checkpoint, caller.job).snapshot->checkpoint, call.options, caller.job);
}

ExportOutcome merge(const Merge& call, const Caller& caller)
{
    return service::writeMerge(call.merging, call.options, caller.job);
}

Nothing receive(const Receive& call, const Caller& caller)
{
    std::uint64_t items = 0;
    const auto nextItem = [&](const std::string& name, std::uint64_t bytes) {
        return ssh::fetchedBytes(name, bytes, {},
                                 [link = caller.link.shared_from_this(), loan = call.loan,
                                  item = items++](std::uint64_t offset, std::uint64_t size) {
                                     return ssh::ask(*link, ssh::ReadLoan{loan, item, offset, size},
                                                     Job::current().silent());
                                 });
    };
    ExportPlan sent{
        .source = std::make_shared<const Checkpoint>(), .options = call.options, .stagesDigest = call.digest};
    sent.options.output = normaliseLocation(call.options.output);
    for (const Receive::File& file : call.files) {
        FileLayout layout{
            file.name,           file.size, file.literals, {}, file.isCopy ? nextItem(file.name, file.size) : nullptr,
            file.slotIsWholeFile};
        for (const Receive::Slot& slot : file.slots) {
            const ByteSourcePtr bytes = nextItem(slot.key, checkedByteCount(slot.dtype, slot.shape).value());
            layout.slots.push_back(
                {slot.offset, slot.key, denseSource(slot.dtype, slot.shape, bytes), slot.crcOffsets, slot.crcSeed});
        }
        sent.outputBytes += file.size;
        sent.layout.files.push_back(std::move(layout));
    }
    wire::require(!sent.layout.files.empty());
    sent.freeBytes = freeSpaceAt(sent.options.output);
    runExport(sent, caller.job);
    return {};
}

} // namespace

ssh::Handlers serviceHandlers()
{
    ssh::Handlers handlers;
    ssh::answerFileCalls(handlers);
    const auto answerAll = [&](auto... work) { (ssh::answer(handlers, work), ...); };
    answerAll(locate, checkFiles, scan, report, mapLayers, scanRun);
    answerAll(measure, countBins, findQuantiles, findSpectrum, drawHeatMap, cells, readElements, search, countCodes,
              rankParts);
    answerAll(compare, comparePair, conclude, matchValues);
    answerAll(plan, measureLoss, write, merge, receive);
    return handlers;
}

} // namespace wscope::hosts
