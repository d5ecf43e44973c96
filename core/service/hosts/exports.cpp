#include "core/service/hosts/exports.h"

#include "core/base/text.h"
#include "core/checkpoint/stamp.h"
#include "core/io/location.h"
#include "core/service/hosts/calls.h"
#include "core/service/hosts/command.h"
#include "core/service/large.h"
#include "core/tensor/derived_sources.h"

namespace wscope::hosts {
namespace {

/// With the host's own paths, and with no output unless that is there too. Nothing if an input is elsewhere.
std::optional<ExportOptions> optionsOn(const ssh::Host& host, ExportOptions options)
{
    for (std::string* input : {&options.recipe, &options.like, &options.dtypeLike, &options.sideFilesFrom}) {
        const std::optional<std::string> path = input->empty() ? "" : host.pathOf(normaliseLocation(*input));
        if (!path) {
            return std::nullopt;
        }
        *input = *path;
    }
    options.output = host.pathOf(options.output).value_or("");
    return options;
}

/// Only what says where and how to write.
ExportOptions writingOptionsOf(const ExportOptions& options)
{
    return {.output = ssh::parseAddress(options.output).path,
            .target = options.target,
            .overwrite = options.overwrite,
            .verify = options.verify,
            .resume = options.resume,
            .memoryBytes = options.memoryBytes};
}

/// Any range of a tensor's bytes, which need not end at an element.
std::string bytesIn(const TensorSource& source, std::uint64_t offset, std::uint64_t size)
{
    wire::require(offset <= source.bytes() && size <= source.bytes() - offset);
    const DTypeInfo& info = infoOf(source.dtype());
    const std::uint64_t first = offset / info.blockBytes;
    const std::uint64_t blocks = (offset + size + info.blockBytes - 1) / info.blockBytes - first;
    std::string bytes(blocks * info.blockBytes, '\0');
    source.read({first * info.blockElements, blocks * info.blockElements}, std::as_writable_bytes(std::span(bytes)));
    return bytes.substr(offset % info.blockBytes, size);
}

void pause(std::chrono::seconds time, const Job& job)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, job.stop, time, [] { return false; });
    job.throwIfStopped();
}

ExportOutcome writeOnce(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    if (writesInPlace(*checkpoint, options)) {
        const Hosted<Subject> name = *nameOf(*checkpoint);
        return ssh::ask(name.host, Export{name.name.left, *optionsOn(name.host, options)}, job);
    }
    const ExportPlan plan = planToSend(checkpoint, options, job);
    send(plan, job);
    return {plan.outputBytes, plan.layout.leftOut.size()};
}

} // namespace

bool readsInPlace(const Checkpoint& checkpoint, const ExportOptions& options)
{
    const std::optional<Hosted<Subject>> name = nameOf(checkpoint);
    return name && optionsOn(name->host, options);
}

bool writesInPlace(const Checkpoint& checkpoint, const ExportOptions& options)
{
    return readsInPlace(checkpoint, options) && nameOf(checkpoint)->host.pathOf(options.output);
}

ExportPlan planToSend(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job, Auditing auditing)
{
    if (infoOf(options.target).pointsIntoSource && !writesInPlace(*checkpoint, options)) {
        throw Error(ErrorKind::Invalid, options.output,
                    "this format points into its source, which is on another machine", "choose another format");
    }
    ExportOptions unplaced = options;
    unplaced.output.clear();
    ExportPlan plan = planExport(checkpoint, unplaced, job, auditing);
    plan.options.output = options.output;
    return plan;
}

ExportPreview preview(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    const ssh::Host host = ssh::parseAddress(options.output).host;
    const bool inPlace = writesInPlace(*checkpoint, options);
    const PlanExport::Reply there =
        ssh::ask(host,
                 inPlace ? PlanExport{nameOf(*checkpoint)->name.left, *optionsOn(host, options)}
                         : PlanExport{{}, writingOptionsOf(options)},
                 job);
    // Finding what overflows would fetch every tensor, and the host's notes say what it keeps.
    ExportOptions unread = options;
    if (inPlace && options.onOverflow == OverflowPolicy::KeepDType) {
        unread.onOverflow = OverflowPolicy::Allow;
    }
    ExportPlan plan = planToSend(checkpoint, unread, job, Auditing::Always);
    plan.options = options;
    plan.freeBytes = there.freeBytes;
    plan.outputExists = there.outputExists;
    if (inPlace) {
        plan.outputBytes = there.outputBytes;
        plan.layout.notes = there.notes;
    }
    return {.plan = shareLarge(std::move(plan)), .canResume = there.canResume};
}

ExportOutcome write(const CheckpointPtr& checkpoint, const ExportOptions& options, const Job& job)
{
    // A host that lost the link may hold the export's lock until it notices. Pauses that double ride out four minutes.
    constexpr int mostTries = 8;
    ExportOptions now = options;
    for (int failures = 0;; ++failures) {
        try {
            return writeOnce(checkpoint, now, job);
        } catch (const Error& error) {
            const bool mayPass = failures == 0 ? ssh::isDropped(error) : error.kind() == ErrorKind::Io;
            if (!mayPass || failures == mostTries) {
                throw;
            }
        }
        job.beginStage("Reconnecting", 0);
        pause(std::chrono::seconds(1 << failures), job);
        now.resume = true;
    }
}

void send(const ExportPlan& plan, const Job& job)
{
    Receive call{writingOptionsOf(plan.options),
                 plan.stagesDigest + stampOf(*plan.source) + sampleDigestOf(*plan.source)};
    const auto lent = std::make_shared<std::vector<SourcePtr>>();
    for (const FileLayout& file : plan.layout.files) {
        Receive::File& sent = call.files.emplace_back(
            Receive::File{file.name, file.size, file.literals, {}, file.copyOf != nullptr, file.slotIsWholeFile});
        if (file.copyOf) {
            lent->push_back(denseSource(DType::UInt8, {file.size}, file.copyOf));
        }
        for (const TensorSlot& slot : file.slots) {
            sent.slots.push_back(
                {slot.offset, slot.key, slot.source->dtype(), slot.source->shape(), slot.crcOffsets, slot.crcSeed});
            lent->push_back(slot.source);
        }
    }
    const ssh::Host host = ssh::parseAddress(plan.options.output).host;
    const ssh::Loan loan(host, [lent](std::uint64_t item, std::uint64_t offset, std::uint64_t size) {
        wire::require(item < lent->size());
        return bytesIn(*(*lent)[item], offset, size);
    });
    call.loan = loan.id();
    ssh::ask(host, call, job);
}

std::optional<ExportOutcome> writeMerge(MergeOptions merging, const ExportOptions& options, const Job& job)
{
    if (!ssh::isAddress(options.output)) {
        return std::nullopt;
    }
    const ssh::Host host = ssh::parseAddress(options.output).host;
    const auto moveThere = [&](std::string& location) {
        const std::optional<std::string> path = location.empty() ? "" : host.pathOf(location);
        location = path.value_or("");
        return path.has_value();
    };
    const std::optional<ExportOptions> there = optionsOn(host, options);
    if (!there || !moveThere(merging.base) || !std::ranges::all_of(merging.models, moveThere)) {
        return std::nullopt;
    }
    return ssh::ask(host, Merge{merging, *there}, job);
}

std::vector<std::pair<std::size_t, CastLoss>> castLosses(const ExportPlan& plan, const Job& job)
{
    const Hosted<Subject> name = nameOf(*plan.opened).value();
    auto losses = ssh::ask(name.host, MeasureLoss{name.name.left, optionsOn(name.host, plan.options).value()}, job);
    wire::require(std::ranges::all_of(losses, [&](const auto& loss) { return loss.first < plan.tensors.size(); }));
    return losses;
}

std::string submitToSlurm(const Checkpoint& checkpoint, const ExportOptions& options, unsigned tasks, const Job& job)
{
    const Hosted<Subject> name = nameOf(checkpoint).value();
    RunCommand call{convertArguments(name.name.left.path, optionsOn(name.host, options).value()),
                    name.name.left.recipe};
    call.words.insert(call.words.end(), {"--slurm", std::to_string(tasks)});
    std::string said;
    ssh::ask(name.host, call, job,
             [&](const RunCommand::Part& part) { said = part.output.empty() ? said : part.output; });
    return std::string(trim(said));
}

} // namespace wscope::hosts
