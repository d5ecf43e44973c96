#include "app/cli/arguments.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"
#include "core/quantization/rounding.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wscope::cli {
namespace {

std::string outputHelp()
{
    std::vector<std::string_view> extensions;
    for (const TargetInfo& target : allTargets()) {
        if (!target.isFolder()) {
            extensions.push_back(target.extension);
        }
    }
    return fmt::format("A file ({}), or else a folder", fmt::join(extensions, ", "));
}

[[noreturn]] void refuse(const std::string& option, const std::string& text, const std::string& remedy)
{
    throw Error(ErrorKind::Invalid, option, fmt::format("cannot read '{}'", text), remedy);
}

CLI::Option* addRepeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                           const std::string& type, const std::string& help)
{
    return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* addParsed(CLI::App& command, const std::string& name, const std::string& type, const std::string& help,
                       const std::function<void(const std::string&)>& parse)
{
    return command.add_option_function<std::string>(name, parse, help)->type_name(type);
}

void addSize(CLI::App& command, const std::string& name, std::uint64_t& bytes, const std::string& help)
{
    addParsed(command, name, "SIZE", help, [name, &bytes](const std::string& text) {
        bytes = parseSize(text).value_or(0);
        if (bytes == 0) {
            refuse(name, text, "write a size such as 5GB or 500MiB");
        }
    });
}

/// Returns nothing for the word "keep", which asks for no cast.
std::optional<DType> dtypeOrKeep(const std::string& option, const std::string& text)
{
    const std::optional<DType> dtype = parseDType(text);
    if (!dtype && toLower(text) != "keep") {
        refuse(option, text, "name a dtype such as float32, bfloat16, float16 or float8_e4m3fn, or say keep");
    }
    return dtype;
}

CLI::App& addCommand(CLI::App& app, Arguments& arguments, Command id, const std::string& name, const std::string& help)
{
    CLI::App& command = *app.add_subcommand(name, help);
    command.callback([&arguments, id] { arguments.command = id; });
    const std::string group = "Options of every command";
    addRepeatable(command, "--keys", arguments.selection.keys, "GLOB", "Take only these keys, and what is under them")
        ->group(group);
    addRepeatable(command, "--drop", arguments.selection.drop, "GLOB", "Leave these keys out")->group(group);
    command.add_flag("--partial", arguments.partial, "Open what is readable of a damaged checkpoint")->group(group);
    command.add_flag("--json", arguments.json, "Print JSON")->group(group);
    command.add_option("--threads", arguments.threads, "Threads to use; by default one for each core")
        ->check(CLI::Range(0, 4096).description(""))
        ->type_name("N")
        ->group(group);
    command.add_flag("-q,--quiet", arguments.quiet, "Show no progress and no remarks")->group(group);
    return command;
}

void addPath(CLI::App& command, Arguments& arguments, const std::string& name, const std::string& help)
{
    addParsed(command, name, "", help, [&arguments](const std::string& path) {
        arguments.paths.push_back(path);
    })->required();
}

void addDiffOptions(CLI::App& diff, Arguments& arguments)
{
    for (const auto& [name, value, help] :
         {std::tuple("--atol", &arguments.tolerance.absolute, "Absolute tolerance"),
          std::tuple("--rtol", &arguments.tolerance.relative, "Tolerance relative to the left value")}) {
        addParsed(diff, name, "X", help, [option = name, bound = value](const std::string& text) {
            *bound = parseNumber(text).value_or(-1);
            if (!std::isfinite(*bound) || *bound < 0) {
                refuse(option, text, "write a number of zero or more, such as 1e-6");
            }
        });
    }
    addRepeatable(diff, "--rename", arguments.renames, "'REGEX=>TEXT'", "Turn left keys into right keys");
    addRepeatable(diff, "--only-changed", arguments.onlyChanged, "GLOB",
                  "Exit with 0 if nothing outside these keys differs");
    diff.add_option("--left-root", arguments.leftRoot, "Compare only what is under this key on the left")
        ->type_name("KEY");
    diff.add_option("--right-root", arguments.rightRoot, "The same on the right; both sides may be one checkpoint")
        ->type_name("KEY");
    diff.add_flag("--match-values", arguments.matchesValues,
                  "Pair unmatched keys by their values, and infer rename rules");
    diff.add_option("--save-rules", arguments.rulesRecipe, "Write the rename rules as a recipe")
        ->type_name("FILE.json");
    diff.add_flag("--parts", arguments.showParts, "Rank the heads, experts and token rows by their change");
    diff.add_flag("--all", arguments.showAll, "List identical tensors too");
    diff.add_option("--report", arguments.report, "Write an HTML report")->type_name("FILE.html");
}

void addSpectrumOptions(CLI::App& spectrum, Arguments& arguments)
{
    spectrum.add_option("--minus", arguments.base, "Measure the change from this checkpoint")->type_name("BASE");
    CLI::Option* top = spectrum.add_option("--top", arguments.spectrum.top, "How many of the largest; default 16")
                           ->check(CLI::Range(1, 1'000'000).description(""))
                           ->type_name("K");
    spectrum
        .add_flag_callback(
            "--full", [&arguments] { arguments.spectrum.top = SpectrumRequest::all; },
            "Every singular value, from a Gram matrix in memory")
        ->excludes(top);
    addSize(spectrum, "--memory", arguments.spectrum.memoryBytes, "Budget for the work; default 512MB");
}

void addLayoutOptions(CLI::App& convert, ExportOptions& options)
{
    addParsed(convert, "--layout", "huggingface", "Give transformers' keys and shapes", [&](const std::string& text) {
        options.transformersLayout = toLower(text) == "huggingface";
        if (!options.transformersLayout) {
            refuse("--layout", text, "write huggingface, or name a model to follow with --like");
        }
    });
    CLI::Option* like =
        convert.add_option("--like", options.like, "Take this model's keys, dtypes, config and tokenizer")
            ->type_name("PATH");
    convert.add_flag("--fill-missing", options.fillMissing, "Take what the source lacks from that model")->needs(like);
}

void addCastOptions(CLI::App& convert, ExportOptions& options)
{
    addParsed(convert, "--dtype", "keep|config|DTYPE", "Cast floating-point tensors; the default is keep",
              [&](const std::string& text) {
                  options.dtypeFromConfig = toLower(text) == "config";
                  options.dtype = options.dtypeFromConfig ? std::nullopt : dtypeOrKeep("--dtype", text);
              });
    convert.add_option("--dtype-like", options.dtypeLike, "Give each tensor the dtype of its match in this checkpoint")
        ->type_name("PATH");
    convert
        .add_option_function<std::string>(
            "--quantize", [&](const std::string& name) { options.quantize = quantization::roundingNamed(name).name; },
            "Round the linear layers to fp8, fp8-block, int8, int4, nvfp4 or mxfp4, as a compressed-tensors folder")
        ->type_name("SCHEME");
    const auto addCasts = [&](const std::vector<std::string>& rules) {
        for (const std::string& rule : rules) {
            const std::size_t equals = rule.rfind('=');
            if (equals == std::string::npos) {
                refuse("--cast", rule, "write GLOB=DTYPE, such as '*.norm.*=float32'");
            }
            options.casts.push_back({rule.substr(0, equals), dtypeOrKeep("--cast", rule.substr(equals + 1))});
        }
    };
    convert
        .add_option_function<std::vector<std::string>>("--cast", addCasts,
                                                       "An exception; DTYPE may be keep, and the last match wins")
        ->type_name("GLOB=DTYPE")
        ->allow_extra_args(false);
    addParsed(convert, "--on-overflow", "POLICY",
              "When a value does not fit: error (default), clamp, keep-dtype or allow", [&](const std::string& text) {
                  for (const auto policy : {OverflowPolicy::Error, OverflowPolicy::Clamp, OverflowPolicy::KeepDType,
                                            OverflowPolicy::Allow}) {
                      if (nameOf(policy) == toLower(text)) {
                          options.onOverflow = policy;
                          return;
                      }
                  }
                  refuse("--on-overflow", text, "say error, clamp, keep-dtype or allow");
              });
}

void addContentOptions(CLI::App& convert, Arguments& arguments)
{
    ExportOptions& options = arguments.exporting;
    addParsed(convert, "--preset", "inference", "Take a training checkpoint's weights, ready for from_pretrained",
              [&](const std::string& text) {
                  options.inference = toLower(text) == "inference";
                  if (!options.inference) {
                      refuse("--preset", text, "the one preset is inference");
                  }
              });
    convert.add_option("--config-from", options.sideFilesFrom, "Take the config and tokenizer from this model folder")
        ->type_name("PATH");
    convert.add_option("--root", options.root, "Export only what is under this key, without the prefix")
        ->type_name("KEY");
    addRepeatable(convert, "--rename", options.renames, "'REGEX=>TEXT'", "Rename keys, in order; \\1 for groups");
    addRepeatable(convert, "--set", options.set, "KEY=VALUE", "Set metadata or a plain value, keeping its type");
    addRepeatable(convert, "--unset", options.unset, "KEY", "Remove metadata or a plain value");
    convert.add_option("--recipe", arguments.exporting.recipe, "Replay edits saved from the window")
        ->type_name("FILE.json");
}

void addWritingOptions(CLI::App& convert, Arguments& arguments)
{
    ExportOptions& options = arguments.exporting;
    addSize(convert, "--max-shard-size", options.layout.maxShardBytes,
            "Tensor bytes in each file of a folder; default 5GB");
    convert.add_flag("--file-per-tensor", options.layout.filePerTensor,
                     "One file for each tensor, named after its key");
    CLI::Option* dryRun =
        convert.add_flag("--dry-run", arguments.dryRun, "Print the plan and what casts would lose; write nothing");
    convert.add_flag("--verify", options.verify, "Read the output back before publishing it");
    convert.add_flag("--overwrite", options.overwrite, "Replace an existing output");
    convert.add_flag("--resume", options.resume, "Carry on an interrupted export, and keep this one if it stops");
    addSize(convert, "--memory", options.memoryBytes, "Budget for buffers");

    const std::string group = "On a cluster";
    CLI::Option* part = addParsed(convert, "--part", "K/N", "Write share K, from 1, of N",
                                  [&](const std::string& text) {
                                      const std::vector<std::string_view> numbers = split(text, '/');
                                      const std::int64_t share = parseInteger(numbers.front()).value_or(0);
                                      const std::int64_t shares = parseInteger(numbers.back()).value_or(0);
                                      if (numbers.size() != 2 || share < 1 || share > shares || shares > 100'000) {
                                          refuse("--part", text, "write K/N with K from 1 to N, such as 3/8");
                                      }
                                      arguments.part = static_cast<unsigned>(share);
                                      arguments.parts = static_cast<unsigned>(shares);
                                  })
                            ->group(group)
                            ->excludes(dryRun);
    CLI::Option* finish =
        convert.add_flag("--finish", arguments.finish, "Check that every share is there, and publish")
            ->group(group)
            ->excludes(part, dryRun);
    CLI::Option* slurm = convert.add_option("--slurm", arguments.slurmTasks, "Submit N shares and the finish to Slurm")
                             ->check(CLI::Range(1, 100'000).description(""))
                             ->type_name("N")
                             ->group(group)
                             ->excludes(part, finish);
    addRepeatable(convert, "--sbatch", arguments.sbatchOptions, "OPTION",
                  "Pass an option to sbatch, as in --sbatch=--time=30")
        ->group(group)
        ->needs(slurm);
}

void addExportOptions(CLI::App& convert, Arguments& arguments, std::string& format)
{
    convert.add_option("--format", format, "What a folder holds: safetensors (default), pytorch, dcp or offload")
        ->type_name("NAME");
    addLayoutOptions(convert, arguments.exporting);
    addCastOptions(convert, arguments.exporting);
    addContentOptions(convert, arguments);
    addWritingOptions(convert, arguments);
}

void addMergeOptions(CLI::App& merge, Arguments& arguments)
{
    MergeOptions& options = arguments.merging;
    merge.add_option("PATH", arguments.paths, "The models, in any formats; the last gives the keys and the config")
        ->type_name("")
        ->required();
    merge.add_option("--out", arguments.exporting.output, outputHelp())->type_name("OUT")->required();
    addParsed(merge, "--method", "NAME", "mean (default), slerp, task or ties",
              [&](const std::string& text) { options.method = mergeMethodNamed(text); });
    addParsed(merge, "--weights", "W,W...", "One for each model; by default 1",
              [&](const std::string& text) { options.weights = parseWeights(text); });
    merge.add_option("--base", options.base, "For task and ties: the model that the others were tuned from")
        ->type_name("PATH");
    merge.add_option("--density", options.density, "For ties: the share of each change to keep; default 1")
        ->type_name("X");
    merge.add_flag_callback(
        "--no-normalize", [&] { options.normalizes = false; },
        "For ties: add the changes that agree, instead of their mean");
}

void addExtractionOptions(CLI::App& extract, Arguments& arguments)
{
    addPath(extract, arguments, "BASE", "The model before tuning");
    addPath(extract, arguments, "TUNED", "The model after it");
    extract.add_option("OUT", arguments.exporting.output, "A folder for PEFT")->type_name("")->required();
    extract.add_option("--rank", arguments.spectrum.top, "Of each update")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name("R")
        ->required();
    extract.add_flag("--overwrite", arguments.exporting.overwrite, "Replace an existing output");
    addSize(extract, "--memory", arguments.spectrum.memoryBytes, "Budget for finding the factors; default 512MB");
}

} // namespace

std::optional<Arguments> parseArguments(int count, const char* const* words)
{
    Arguments arguments;
    std::string format;
    CLI::App app("Inspect, compare and convert machine-learning checkpoints, with no Python.", "wscope");
    app.set_version_flag("--version", "wscope " WEIGHTSCOPE_VERSION);
    app.footer("Exit status: 0 fine; 1 diff found a difference, or audit an error; 2 the job could not be done.");
    app.get_formatter()->column_width(34);
    app.require_subcommand(0, 1);
    const std::string pathHelp = "A checkpoint: a file, a folder or a URL";

    CLI::App& list = addCommand(app, arguments, Command::List, "list", "List tensors and plain values");
    addPath(list, arguments, "PATH", pathHelp);
    list.add_flag("--sha256", arguments.sha256, "Add a digest of each tensor's bytes");

    CLI::App& stats = addCommand(app, arguments, Command::Stats, "stats", "Measure each tensor");
    addPath(stats, arguments, "PATH", pathHelp);
    stats.add_option("--bins", arguments.bins, "Bins of each histogram in the JSON; default 64")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name("N");

    CLI::App& audit =
        addCommand(app, arguments, Command::Audit, "audit", "Look for missing, misshapen and damaged weights");
    addPath(audit, arguments, "PATH", pathHelp);
    addRepeatable(audit, "--ignore", arguments.ignoredChecks, "CHECK", "Leave out the findings of this check");
    audit.add_option("--report", arguments.report, "Write an HTML report")->type_name("FILE.html");

    CLI::App& diff = addCommand(app, arguments, Command::Diff, "diff", "Compare two checkpoints");
    addPath(diff, arguments, "LEFT", pathHelp);
    addPath(diff, arguments, "RIGHT", "Another, in any format");
    addDiffOptions(diff, arguments);

    CLI::App& timeline = addCommand(app, arguments, Command::Timeline, "timeline", "Follow a run over its checkpoints");
    timeline.add_option("PATH", arguments.paths, "A run's folder, or its checkpoints")->type_name("")->required();

    timeline.add_option("--report", arguments.report, "Write an HTML report")->type_name("FILE.html");

    CLI::App& spectrum =
        addCommand(app, arguments, Command::Spectrum, "spectrum", "Find singular values, of weights or of a change");
    addPath(spectrum, arguments, "PATH", pathHelp);
    addSpectrumOptions(spectrum, arguments);

    CLI::App& convert = addCommand(app, arguments, Command::Convert, "convert", "Convert, cast, unshard or edit");
    addPath(convert, arguments, "PATH", pathHelp);
    convert.add_option("OUT", arguments.exporting.output, outputHelp())->type_name("")->required();
    addExportOptions(convert, arguments, format);

    CLI::App& merge = addCommand(app, arguments, Command::Merge, "merge", "Average or merge several checkpoints");
    addMergeOptions(merge, arguments);
    addExportOptions(merge, arguments, format);

    addExtractionOptions(addCommand(app, arguments, Command::ExtractLora, "extract-lora",
                                    "Make a LoRA adapter from the change between two models"),
                         arguments);

    app.add_subcommand("serve", "Answer another machine on standard input and output; ssh:// paths start it")
        ->callback([&] { arguments.serves = true; });

    try {
        app.parse(count, words);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        const std::string command =
            app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
        throw Error(ErrorKind::Invalid, "", error.what(), fmt::format("see 'wscope {}--help'", command));
    }
    if (app.get_subcommands().empty()) {
        throw Error(ErrorKind::Invalid, "",
                    "name a command: list, stats, audit, diff, timeline, spectrum, convert, merge or extract-lora",
                    "see 'wscope --help'");
    }
    if (arguments.command == Command::ExtractLora) {
        arguments.exporting.output = normaliseLocation(arguments.exporting.output);
        arguments.exporting.target = Target::SafetensorsFolder;
    }
    if (arguments.command == Command::Merge) {
        arguments.merging.models = arguments.paths;
    }
    if (arguments.command == Command::Convert || arguments.command == Command::Merge) {
        arguments.exporting.selection = arguments.selection;
        arguments.exporting.partial = arguments.partial;
        arguments.exporting.output = normaliseLocation(arguments.exporting.output);
        arguments.exporting.target = targetFor(arguments.exporting.output, format);
    }
    return arguments;
}

} // namespace wscope::cli
