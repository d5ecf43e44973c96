#include "core/formats/opening/open.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/opening/rank_pieces.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/quantization/recognition.h"

#include <fmt/format.h>

namespace wscope {
namespace {

class Opener {
public:
    Opener(const OpenOptions& options, const Job& job) : m_options(options), m_job(job) {}

    Checkpoint open(const std::string& location) const
    {
        const std::optional<Entry> entry = statLocation(location);
        // TensorFlow names a checkpoint by the prefix of its files.
        if (const std::string index = location + std::string(tensorflow::indexExtension);
            !entry && statLocation(index)) {
            return openFile(index, false);
        }
        if (!entry && isRemote(location)) {
            // A server that lists nothing may still have a checkpoint's files under that name. If not, let it say why.
            if (const Format* format = folderFormatOf(Candidate(Folder(location)))) {
                return readWhole(*format, Folder(location), {});
            }
            openBytes(location);
        }
        if (!entry) {
            throw Error(ErrorKind::Missing, location, "there is no such file or folder", "check the path");
        }
        return entry->isFolder ? openFolder(Folder(location)) : openFile(location, false);
    }

private:
    Checkpoint readWhole(const Format& format, const Folder& folder, const std::string& chosen) const
    {
        CheckpointBuilder builder(folder.location(), m_options.partial, m_job);
        builder.checkpoint.location = folder.location();
        builder.checkpoint.format = format.name;
        builder.checkpoint.abilities = format.abilities;
        format.folderReader.read(Candidate(folder, chosen), builder);
        return std::move(builder).finish();
    }

    Checkpoint openFile(const std::string& path, bool withSideFiles) const
    {
        const Folder folder(parentOf(path));
        const std::string name = baseName(path);
        if (const Format* format = folderFormatOf(Candidate(folder, name))) {
            return readWhole(*format, folder, name);
        }
        if (name == "latest_checkpointed_iteration.txt") {
            return open(megatronIteration(folder, name));
        }
        CheckpointBuilder builder(folder.location(), m_options.partial, m_job);
        builder.checkpoint.location = path;
        const Format& format = readFile(builder.openFile(path), builder);
        warnIfRankPiece(folder, name, builder);
        if (format.checkLoneFile != nullptr) {
            format.checkLoneFile(path, builder);
        }
        if (withSideFiles) {
            readSideFiles(folder, builder);
        }
        return std::move(builder).finish();
    }

    static std::string megatronIteration(const Folder& folder, const std::string& tracker)
    {
        const std::optional<std::int64_t> step = parseInteger(trim(headOf(*openBytes(folder.path(tracker)))));
        return folder.path(step ? fmt::format("iter_{:07}", *step) : "release");
    }

    Checkpoint openFolder(const Folder& folder) const
    {
        if (const Format* format = folderFormatOf(Candidate(folder))) {
            return readWhole(*format, folder, {});
        }
        if (const std::optional<Error> refusal = unmergeableLayout(folder)) {
            throw Error(*refusal);
        }
        const std::vector<CheckpointChoice> choices = findCheckpoints(folder.location(), m_job);
        if (folder.listingFailure()) {
            throw Error(*folder.listingFailure());
        }
        if (choices.empty()) {
            throw Error(ErrorKind::Missing, folder.location(),
                        folder.hasFile("config.json") ? "the folder has a config.json but no weights"
                                                      : "the folder holds no checkpoint",
                        "check that the download or save finished, or choose a weights file directly");
        }
        if (choices.size() > 1) {
            std::vector<std::string> labels;
            std::ranges::transform(choices, std::back_inserter(labels), &CheckpointChoice::label);
            throw Error(
                ErrorKind::SeveralCheckpoints, folder.location(),
                fmt::format("the folder holds {}: {}", countOf(choices.size(), "checkpoint"), listOf(labels, 8)),
                "choose one of them");
        }
        const std::string& only = choices.front().location;
        const std::optional<Entry> entry = statLocation(only);
        return entry && !entry->isFolder ? openFile(only, true) : open(only);
    }

    const OpenOptions& m_options;
    const Job& m_job;
};

} // namespace

Checkpoint openCheckpoint(std::string_view location, const OpenOptions& options, const Job& job)
{
    const JobScope scope(job);
    const std::string resolved = resolveLocation(location);
    Checkpoint checkpoint;
    try {
        checkpoint = Opener(options, job).open(resolved);
    } catch (const Error& error) {
        // A limit may be met deep inside a parser that does not know its file.
        const bool lacksPlace = error.where().empty() && error.kind() == ErrorKind::TooLarge;
        throw lacksPlace ? Error(error.kind(), resolved, error.cause(), error.remedy()) : error;
    }
    checkpoint.location = unpinnedLocation(checkpoint.location, location);
    attachEncodings(checkpoint);
    return checkpoint;
}

} // namespace wscope
