#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/analysis/report/report.h"
#include "core/analysis/timeline/timeline.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"

#include <algorithm>

namespace wscope::cli {
namespace {

Value pointValue(const TimelinePoint& point)
{
    Value::Fields fields;
    addStatsFields(fields, point.stats ? &*point.stats : nullptr);
    addDifferenceFields(fields, point.change ? &*point.change : nullptr);
    return Value::dict(std::move(fields));
}

Value stepValue(const TimelineStep& step)
{
    Value::Items errors;
    std::ranges::transform(step.errors, std::back_inserter(errors), findingValue);
    return Value::dict({{"label", step.checkpoint.label},
                        {"path", step.checkpoint.location},
                        {"step", valueOrNone(step.checkpoint.step)},
                        {"unreadable", step.failure.empty() ? Value() : Value(step.failure)},
                        {"errors", Value::list(std::move(errors))}});
}

void printJson(const Timeline& timeline, Terminal& terminal)
{
    const std::optional<std::size_t> bad = timeline.firstBadStep();
    JsonOutput json(terminal);
    json.field("summary", timeline.summary());
    json.field("first_error", bad ? Value(timeline.steps[*bad].checkpoint.label) : Value());
    json.field("never_changed", listValue(timeline.neverChanged()));
    json.beginList("events");
    for (const RunEvent& event : timeline.events) {
        const auto labelOf = [&](std::optional<std::size_t> step) {
            return step ? Value(timeline.steps[*step].checkpoint.label) : Value();
        };
        json.item(Value::dict({{"step", valueOrNone(event.step)},
                               {"kind", nameOf(event.kind)},
                               {"before", labelOf(event.before)},
                               {"after", labelOf(event.after)},
                               {"keys", listValue(event.keys)},
                               {"message", event.message}}));
    }
    json.beginObject("logs");
    for (const auto& [name, curve] : timeline.logs.curves) {
        Value::Items points;
        std::ranges::transform(curve, std::back_inserter(points),
                               [](const LogPoint& point) { return Value::list({point.step, point.value}); });
        json.member(name, Value::list(std::move(points)));
    }
    json.beginList("checkpoints");
    for (const TimelineStep& step : timeline.steps) {
        json.item(stepValue(step));
    }
    json.beginList("tensors");
    for (std::size_t key = 0; key < timeline.keys.size(); ++key) {
        Value::Items points;
        for (const TimelineStep& step : timeline.steps) {
            points.push_back(pointValue(step.points[key]));
        }
        json.item(Value::dict(
            {{"key", timeline.keys[key]}, {"name", timeline.names[key]}, {"steps", Value::list(std::move(points))}}));
    }
    json.finish();
}

void printTable(const Timeline& timeline, Terminal& terminal)
{
    const std::vector<TimelinePoint> series = timeline.seriesOf({});
    Table table({"CHECKPOINT", ">STEP", ">NORM", ">STD", ">MAX ABS", ">CHANGE", ">ERRORS", ""});
    for (std::size_t i = 0; i < series.size(); ++i) {
        const TimelineStep& step = timeline.steps[i];
        const Stats stats = series[i].stats.value_or(Stats{});
        table.add({step.checkpoint.label, step.checkpoint.step ? std::to_string(*step.checkpoint.step) : "-",
                   figure(stats.l2), figure(stats.std), figure(stats.largestMagnitude()),
                   series[i].change ? figure(series[i].change->relativeL2()) : "-",
                   formatInteger(step.errors.size() + (step.failure.empty() ? 0 : 1)), step.failure});
    }
    terminal.printLine(timeline.summary());
    for (std::size_t i = 1; i < timeline.events.size(); ++i) {
        terminal.printLine("  " + timeline.events[i].message);
    }
    terminal.print("\n" + table.text() + "\n");
    terminal.printLine("Figures cover the weights among the selected tensors, if there are any; choose others with "
                       "--keys. CHANGE is relative L2.");
}

} // namespace

Exit runTimeline(const Arguments& arguments, Terminal& terminal)
{
    const std::vector<CheckpointChoice> checkpoints = checkpointsOfRun(arguments.paths, terminal.job());
    const std::string first = resolveLocation(arguments.paths.front());
    const bool isOneFolder = arguments.paths.size() == 1 && statLocation(first).value_or(Entry{}).isFolder;
    const Timeline timeline =
        buildTimeline(checkpoints, readRunLogs(isOneFolder ? first : "", checkpoints, terminal.job()),
                      arguments.selection, ScanStore(), terminal.job());
    if (std::ranges::none_of(timeline.steps, [](const TimelineStep& step) { return step.failure.empty(); })) {
        throw Error(ErrorKind::Malformed, "", timeline.steps.front().failure);
    }
    requireSelected(!timeline.keys.empty(), arguments);
    (arguments.json ? printJson : printTable)(timeline, terminal);
    if (!arguments.report.empty()) {
        writeReport(arguments.report, runReport(timeline, baseName(first)), {}, terminal);
    }
    return Exit::Fine;
}

} // namespace wscope::cli
