#include "core/analysis/audit/checks.h"
#include "core/analysis/compare/measure.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/opening/open.h"
#include "core/io/input_errors.h"
#include "core/io/location.h"
#include "core/kernels/cast.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <filesystem>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

namespace fs = std::filesystem;

/// A file that a loader would take if ours were not there. A variant, such as model.fp16.safetensors, is only
/// loaded on request, and a shard only through its index.
bool isRival(const CheckpointFile& file)
{
    const std::string name = replaceAll(file.name, ".index.json", "");
    return file.role == FileRole::Ignored && std::ranges::count(name, '.') == 1 && !contains(name, "-of-");
}

/// Training moves every part of a tensor, so three windows of a large one settle it.
bool differ(const SourcePtr& ours, const SourcePtr& theirs, const Job& job)
{
    constexpr std::uint64_t window = 1 << 16;
    if (ours->shape() != theirs->shape()) {
        return true;
    }
    Tolerance tolerance;
    if (ours->dtype() != theirs->dtype()) {
        const NumericRange a = rangeOf(ours->dtype());
        const NumericRange b = rangeOf(theirs->dtype());
        tolerance = {std::max(a.smallest, b.smallest), std::max(a.epsilon, b.epsilon)};
    }
    const std::uint64_t elements = ours->elements();
    if (elements <= 3 * window) {
        return measureDifference(*ours, *theirs, tolerance, job).difference.beyondTolerance > 0;
    }
    return std::ranges::any_of(std::array{std::uint64_t{0}, elements / 2, elements - window}, [&](std::uint64_t first) {
        const auto part = [&](const SourcePtr& whole) { return viewSource(whole, {window}, first, {1}); };
        return measureDifference(*part(ours), *part(theirs), tolerance, job).difference.beyondTolerance > 0;
    });
}

std::vector<std::size_t> tensorsThatDiffer(const Subject& subject, const std::string& location)
{
    const Checkpoint other = openCheckpoint(location, {}, subject.job.silent());
    const TensorIndex index(other);
    return subject.tensorsWhere([&](std::size_t i) {
        const std::optional<std::size_t> twin = subject.isLearned(i) ? index.find(subject.keyOf(i)) : std::nullopt;
        return twin && other.tensors[*twin].isReadable() &&
               differ(subject.checkpoint.tensors[i].values, other.tensors[*twin].values, subject.job.silent());
    });
}

} // namespace

void staleWeights(Subject& subject)
{
    const Checkpoint& checkpoint = subject.checkpoint;
    const auto taken = std::ranges::find(checkpoint.files, FileRole::Data, &CheckpointFile::role);
    if (!checkpoint.abilities.isModelFolder || taken == checkpoint.files.end() ||
        std::ranges::none_of(checkpoint.files, isRival)) {
        return;
    }
    if (isRemote(checkpoint.location) || !checkpoint.editDigest.empty()) {
        subject.notChecked.emplace_back("the folder's other weight files");
        return;
    }
    // A checkpoint has a file for its location when the user chose one that loaders pass over.
    std::error_code error;
    if (!fs::is_directory(checkpoint.location, error)) {
        return;
    }
    const auto timeOf = [&](const CheckpointFile& file) {
        return fs::last_write_time(joinLocation(checkpoint.location, file.name), error);
    };
    for (const CheckpointFile& rival : checkpoint.files) {
        std::vector<std::size_t> changed;
        if (isRival(rival) && timeOf(rival) >= timeOf(*taken)) {
            failureOf([&] { changed = tensorsThatDiffer(subject, joinLocation(checkpoint.location, rival.name)); });
        }
        if (!changed.empty()) {
            const std::vector<std::string> keys = subject.keysOf(changed);
            std::erase_if(subject.findings,
                          [](const Finding& finding) { return finding.check == "duplicate-weights"; });
            subject.findings.push_back(
                {.keys = keys,
                 .message = fmt::format("Loaders take {}, but {} is newer and has other values in {}.", taken->name,
                                        rival.name, listOf(keys)),
                 .why = "The model loads without complaint, with the weights from before the last save.",
                 .remedy = fmt::format("If {} is the one that you want, move the older weights out of the folder.",
                                       rival.name)});
            return;
        }
    }
}

} // namespace wscope::checks
