#include "app/cli/slurm.h"

#include "app/cli/json_output.h"
#include "core/base/text.h"
#include "core/io/platform/process.h"

#include <filesystem>
#include <fmt/format.h>

namespace wscope::cli {
namespace {

using Words = std::vector<std::string>;

std::string shellCommand(const Words& words)
{
    std::string command;
    for (const std::string& word : words) {
        command += (command.empty() ? "" : " ") + shellWord(word);
    }
    return command;
}

/// What every part, and the finish, has in common.
std::string conversionCommand(const Arguments& arguments, const ExportOptions& options)
{
    Words words = convertArguments(arguments.paths.front(), options);
    if (arguments.command == Command::Merge) {
        words = mergeArguments(arguments.merging, words);
    }
    words.insert(words.begin(), ownExecutable());

    if (arguments.threads != 0) {
        words.insert(words.end(), {"--threads", std::to_string(arguments.threads)});
    }

    return fmt::format("cd {} && exec {}", shellWord(std::filesystem::current_path().string()), shellCommand(words));
}

Words sbatchCommand(const Arguments& arguments, const Words& defaults, const Words& fixed)
{
    Words words{"sbatch", "--parsable"};
    for (const Words* part : {&defaults, &arguments.sbatchOptions, &fixed}) { // The last of a repeated option wins.
        words.insert(words.end(), part->begin(), part->end());
    }
    return words;
}

std::string submit(const Words& command)
{
    const ProgramResult result = runProgram(command);
    const std::string id(trim(split(split(trim(result.output), '\n').back(), ';').front()));
    if (!result.succeeded || !isDigits(id)) {
        throw Error(ErrorKind::Io, "sbatch", "it did not accept the job",
                    "see its message above, and pass what it lacks with --sbatch=OPTION");
    }
    return id;
}

} // namespace

void submitToSlurm(const Arguments& arguments, const ExportOptions& options, Terminal& terminal)
{
    const std::string conversion = conversionCommand(arguments, options);
    const Words parts =
        sbatchCommand(arguments, {"--job-name=wscope-part"},
                      {fmt::format("--array=1-{}", arguments.slurmTasks),
                       fmt::format("--wrap={} --part \"$SLURM_ARRAY_TASK_ID/{}\"", conversion, arguments.slurmTasks)});
    // After any outcome, so that a failed part is named in the last job's log rather than leaving it pending.
    const auto finishAfter = [&](const std::string& job) {
        return sbatchCommand(arguments, {"--job-name=wscope-finish"},
                             {"--dependency=afterany:" + job, "--wrap=" + conversion + " --finish"});
    };
    if (arguments.dryRun) {
        terminal.printLine(shellCommand(parts));
        terminal.printLine(shellCommand(finishAfter("ARRAY_JOB")));
        return;
    }
    const std::string arrayJob = submit(parts);
    std::string finishJob;
    try {
        finishJob = submit(finishAfter(arrayJob));
    } catch (const Error& error) {
        throw Error(error.kind(), error.where(),
                    fmt::format("it took the parts as job {}, but not the finish", arrayJob),
                    "when they have ended, run this command with --finish in place of --slurm");
    }
    if (arguments.json) {
        JsonOutput json(terminal);
        json.field("array_job", arrayJob);
        json.field("finish_job", finishJob);
        json.finish();
    } else {
        terminal.printLine(fmt::format("Submitted {} parts as job {}, and the finish as job {}.", arguments.slurmTasks,
                                       arrayJob, finishJob));
    }
}

} // namespace wscope::cli
