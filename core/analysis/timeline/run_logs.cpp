#include "core/analysis/timeline/run_logs.h"

#include "core/analysis/timeline/event_file.h"
#include "core/base/text.h"
#include "core/formats/opening/bounded_json.h"
#include "core/io/input_errors.h"
#include "core/io/location.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <set>
#include <utility>

namespace wscope {
namespace {

constexpr std::size_t mostCurves = 10'000;
constexpr std::size_t mostPoints = 4'000'000;
constexpr std::size_t mostFolders = 200;
constexpr int deepestSearch = 3;

/// The tags that trainers use for each usual curve, in lower case, the surest first.
constexpr auto usualTags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"loss",
     "train/loss,loss,loss/train,train_loss_step,train_loss,training/loss,training_loss,train/train_loss,lm loss,"
     "loss_metrics/global_avg_loss,train/samples/train_loss"},
    {"eval_loss",
     "eval/loss,eval_loss,val/loss,val_loss,loss/val,valid/loss,validation/loss,loss/test,lm loss validation"},
    {"learning_rate",
     "train/learning_rate,learning_rate,learning-rate,train/lr,lr,lr-adamw,lr-adam,lr-sgd,train/samples/lr"},
    {"grad_norm", "train/grad_norm,grad_norm,grad-norm,gradient_norm,grad_2.0_norm_total"},
});

void tolerate(RunLogs& logs, const Job& job, const std::function<void()>& read)
{
    try {
        read();
    } catch (const Error& error) {
        job.throwIfStopped();
        logs.problems.push_back(fmt::format("The log {} was not read whole: {}.", error.where(), error.cause()));
    }
}

/// Puts a Trainer's history before the part that is already known, and returns the first step that it had.
std::optional<std::int64_t> addTrainerState(const std::string& folder, RunLogs& logs)
{
    const std::string path = joinLocation(folder, "trainer_state.json");
    if (const auto entry = statLocation(folder); !entry || !entry->isFolder || !statLocation(path)) {
        return std::nullopt;
    }
    const Value state = readJson(*openBytes(path));
    RunLogs history;
    std::optional<std::int64_t> first;
    for (const Value& record : state["log_history"].items()) {
        // A history that has been through a data frame has its steps as floats.
        const double number = record["step"].number().value_or(-1);
        const auto step =
            number >= 0 && number < 0x1p62 ? std::optional<std::int64_t>(std::llround(number)) : std::nullopt;
        first = first ? first : step;
        for (const auto& [name, value] : record.fields()) {
            if (step && value.number() && name != "step") {
                history.add(name, {*step, *value.number()});
            }
        }
    }
    for (const auto& [name, earlier] : history.curves) {
        std::vector<LogPoint>& known = logs.curves[name];
        const auto end =
            known.empty() ? earlier.end() : std::ranges::lower_bound(earlier, known.front().step, {}, &LogPoint::step);
        known.insert(known.begin(), earlier.begin(), end);
    }
    return first;
}

/// Each state holds the whole history, unless the run started afresh from a checkpoint, so one is usually enough.
void addTrainerStates(const std::string& folder, std::span<const CheckpointChoice> checkpoints, RunLogs& logs,
                      const Job& job)
{
    std::optional<std::int64_t> first;
    const auto read = [&](const std::string& location) {
        tolerate(logs, job, [&] {
            if (const auto step = addTrainerState(location, logs)) {
                first = std::min(*step, first.value_or(*step));
            }
        });
    };
    // The state beside the final model may be left from an earlier, shorter run, so it only adds later steps.
    for (const CheckpointChoice& checkpoint : checkpoints | std::views::reverse) {
        if (!first || checkpoint.step.value_or(*first) < *first) {
            read(checkpoint.location);
        }
    }
    RunLogs last = std::exchange(logs, {});
    if (!folder.empty()) {
        read(folder);
    }
    for (auto& [name, points] : last.curves) {
        const std::span<const LogPoint> later = logs.curve(name);
        points.insert(points.end(), std::ranges::upper_bound(later, points.back().step, {}, &LogPoint::step),
                      later.end());
        logs.curves[name] = std::move(points);
    }
    std::ranges::move(last.problems, std::back_inserter(logs.problems));
}

/// By name, which starts with the time at which the file was begun.
using EventFiles = std::multimap<std::string, std::string>;

EventFiles eventFilesUnder(const std::string& root, std::span<const CheckpointChoice> checkpoints, const Job& job)
{
    std::set<std::string_view> skipped;
    for (const CheckpointChoice& checkpoint : checkpoints) {
        skipped.insert(checkpoint.location);
    }
    EventFiles files;
    std::vector<std::pair<std::string, int>> folders{{root, 0}};
    if (baseName(root) == "checkpoints") {
        folders.emplace_back(parentOf(root), deepestSearch); // Lightning logs beside that folder.
    }
    for (std::size_t i = 0; i < std::min(folders.size(), mostFolders); ++i) {
        job.throwIfStopped();
        const auto [folder, depth] = folders[i];
        for (const Entry& entry : listFolder(folder)) {
            const std::string path = joinLocation(folder, entry.name);
            if (!entry.isFolder && contains(entry.name, ".tfevents.")) {
                files.emplace(entry.name, path);
            } else if (entry.isFolder && depth < deepestSearch && !entry.name.starts_with('.') &&
                       !skipped.contains(path)) {
                folders.emplace_back(path, depth + 1);
            }
        }
    }
    return files;
}

void addEventFiles(const EventFiles& files, RunLogs& logs, const Job& job)
{
    RunLogs tagged;
    std::size_t points = 0;
    for (const std::string& path : files | std::views::values) {
        // Some trainers use the same tags for both, in a folder for each.
        const std::string folder = baseName(parentOf(path));
        const bool isValidation = folder == "validation" || folder == "valid" || folder == "val" || folder == "eval";
        tolerate(logs, job, [&] {
            readEventFile(*openBytes(path), job, [&](std::string_view tag, LogPoint point) {
                if (++points > mostPoints || tagged.curves.size() > mostCurves) {
                    throw points > mostPoints ? pastLimit(path, "logged numbers", mostPoints)
                                              : pastLimit(path, "logged curves", mostCurves);
                }
                tagged.add((isValidation ? "eval/" : "") + validUtf8(tag), point);
            });
        });
    }
    for (const auto& [name, tags] : usualTags) {
        for (const std::string_view tag : split(tags, ',')) {
            const auto found =
                std::ranges::find(tagged.curves, tag, [](const auto& curve) { return toLower(curve.first); });
            if (found == tagged.curves.end()) {
                continue;
            }
            // The events go on after the last checkpoint, which is where a run that crashed shows why.
            std::vector<LogPoint>& known = logs.curves[std::string(name)];
            const std::vector<LogPoint>& logged = found->second;
            const auto later = known.empty() ? logged.begin()
                                             : std::ranges::upper_bound(logged, known.back().step, {}, &LogPoint::step);
            known.insert(known.end(), later, logged.end());
            tagged.curves.erase(found);
            break;
        }
    }
    logs.curves.merge(tagged.curves);
}

} // namespace

std::span<const LogPoint> RunLogs::curve(std::string_view name) const
{
    const auto found = curves.find(name);
    return found != curves.end() ? std::span(found->second) : std::span<const LogPoint>();
}

void RunLogs::add(const std::string& name, LogPoint point)
{
    std::vector<LogPoint>& points = curves[name];
    while (!points.empty() && points.back().step >= point.step) {
        points.pop_back();
    }
    points.push_back(point);
}

RunLogs readRunLogs(const std::string& folder, std::span<const CheckpointChoice> checkpoints, const Job& job)
{
    const JobScope scope(job);
    RunLogs logs;
    addTrainerStates(folder, checkpoints, logs, job);
    if (!folder.empty()) {
        tolerate(logs, job, [&] { addEventFiles(eventFilesUnder(folder, checkpoints, job), logs, job); });
    }
    return logs;
}

} // namespace wscope
