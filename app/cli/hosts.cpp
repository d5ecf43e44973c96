#include "app/cli/hosts.h"

#include "core/base/thread_pool.h"
#include "core/io/location.h"
#include "core/io/platform/child_process.h"
#include "core/io/platform/output.h"
#include "core/io/platform/process.h"
#include "core/service/hosts/command.h"
#include "core/service/hosts/names.h"
#include "core/service/hosts/server.h"

#include <csignal>
#include <set>
#include <unistd.h>

namespace wscope::cli {
namespace {

using hosts::RunCommand;

std::set<std::string> locationsIn(std::vector<std::string> typed)
{
    std::erase(typed, "");
    std::set<std::string> locations;
    std::ranges::transform(typed, std::inserter(locations, locations.end()), normaliseLocation);
    return locations;
}

std::set<std::string> checkpointsIn(const Arguments& arguments)
{
    const ExportOptions& options = arguments.exporting;
    std::vector<std::string> typed = arguments.paths;
    typed.insert(typed.end(), arguments.merging.models.begin(), arguments.merging.models.end());
    typed.insert(typed.end(), {arguments.base, arguments.merging.base, arguments.merging.base, options.output,
                               options.like, options.dtypeLike, options.sideFilesFrom});
    return locationsIn(std::move(typed));
}

/// "--like=ssh://host/model" becomes "--like=/model".
std::string wordOn(const ssh::Host& host, const std::string& word, const std::set<std::string>& locations)
{
    const std::size_t start = word.starts_with("--") ? word.find('=') + 1 : 0;
    const std::string location = normaliseLocation(word.substr(start));
    const std::optional<std::string> path = locations.contains(location) ? host.pathOf(location) : std::nullopt;
    return path ? word.substr(0, start) + *path : word;
}

void show(const RunCommand::Part& part, const RunCommand& call, Terminal& terminal)
{
    const auto isControl = [](char letter) { return letter >= 0 && letter < ' ' && letter != '\n'; };
    wire::require(std::ranges::none_of(part.output, isControl));
    if (!part.output.empty()) {
        terminal.print(part.output);
    }
    if (!part.remark.empty()) {
        terminal.remark(part.remark);
    }
    if (part.file) {
        wire::require(std::ranges::find(call.ownFiles, part.file->first) != call.ownFiles.end());
        writeReport(part.file->first, part.file->second, {}, terminal);
    }
}

/// A Slurm job reads it later, and on another node, so it goes into the home folder.
std::string keepRecipe(const std::string& content)
{
    const std::filesystem::path folder = normaliseLocation("~/.cache/weightscope/recipes");
    const std::filesystem::path path = folder / (Sha256().addField(content).finish().substr(0, 24) + ".json");
    std::filesystem::create_directories(folder);
    writeFileAtomically(path, content);
    return path.string();
}

int runForClient(const RunCommand& call, const ssh::Caller& caller)
{
    std::vector<const char*> words{"wscope"};
    std::ranges::transform(call.words, std::back_inserter(words), &std::string::c_str);
    Arguments arguments = parseArguments(static_cast<int>(words.size()), words.data()).value();
    if (!call.recipe.empty()) {
        arguments.exporting.recipe = keepRecipe(call.recipe);
    }
    const auto send = [&](const RunCommand::Part& part) { caller.sendPart(wire::encode(part)); };
    Terminal terminal(
        Terminal::Elsewhere{.job = caller.job,
                            .print = [&](std::string_view text) { send({.output = std::string(text)}); },
                            .remark = [&](std::string_view text) { send({.remark = std::string(text)}); },
                            .ownFiles = call.ownFiles,
                            .save = [&](const std::string& path,
                                        const std::string& content) { send({.file = std::pair(path, content)}); }});
    return static_cast<int>(runCommand(arguments, terminal));
}

} // namespace

std::optional<Exit> runBesideData(const Arguments& arguments, std::span<const char* const> words, Terminal& terminal)
{
    std::set<std::string> locations = checkpointsIn(arguments);
    if (locations.empty() || !ssh::isAddress(*locations.begin())) {
        return std::nullopt;
    }
    const ssh::Host host = ssh::parseAddress(*locations.begin()).host;
    const auto isThere = [&](const std::string& location) {
        return host.pathOf(normaliseLocation(location)).has_value();
    };
    if (!std::ranges::all_of(locations, isThere)) {
        return std::nullopt;
    }
    RunCommand call;
    if (const std::string& recipe = arguments.exporting.recipe; !recipe.empty() && !isThere(recipe)) {
        const std::optional<Recipe> there = hosts::recipeOn(host, loadRecipe(recipe));
        if (!there) {
            return std::nullopt;
        }
        call.recipe = recipeToJson(*there);
    }
    for (const std::string& file : {arguments.report, arguments.rulesRecipe}) {
        if (!file.empty() && !isThere(file)) {
            call.ownFiles.push_back(file);
        }
    }
    if (!arguments.report.empty() && !isThere(arguments.report)) {
        checkReportPath(arguments.report);
    }
    locations.merge(locationsIn({arguments.exporting.recipe, arguments.report, arguments.rulesRecipe}));
    for (const char* word : words) {
        call.words.push_back(wordOn(host, word, locations));
    }
    const int status =
        ssh::ask(host, call, terminal.job(), [&](const RunCommand::Part& part) { show(part, call, terminal); });
    wire::require(status >= 0 && status <= static_cast<int>(Exit::Failed));
    return static_cast<Exit>(status);
}

void serve()
{
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    setThreadCount(usableCores());
    ssh::Handlers handlers = hosts::serviceHandlers();
    ssh::answer(handlers, runForClient);
    const ssh::Link::Stream stream{[](std::span<char> out) { return readAll(STDIN_FILENO, out); },
                                   [](std::string_view bytes) { return writeAll(STDOUT_FILENO, bytes); }};
    writeAll(STDOUT_FILENO, ssh::greeting);
    std::make_shared<ssh::Link>(stream, std::move(handlers))->run();
    // Nothing is cleaned up, so an export that the link's end has cut short can be resumed.
    std::_Exit(0);
}

} // namespace wscope::cli
