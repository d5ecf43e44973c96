#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/slurm.h"
#include "app/cli/table.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/export/plan/cast_loss.h"
#include "core/export/write/run.h"
#include "core/io/ssh/address.h"
#include "core/service/hosts/exports.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <numeric>

namespace wscope::cli {
namespace {

/// By tensor of the plan; empty unless they were measured.
using Losses = std::vector<std::optional<CastLoss>>;

CastLoss totalOf(const Losses& losses)
{
    CastLoss total;
    for (const std::optional<CastLoss>& loss : losses) {
        total += loss.value_or(CastLoss{});
    }
    return total;
}

Value::Fields withLoss(Value::Fields fields, const CastLoss& loss)
{
    fields.insert(fields.end(), {{"overflows", loss.overflows},
                                 {"flushed_to_zero", loss.flushedToZero},
                                 {"max_abs", loss.rounding.largestFinite},
                                 {"rel_l2", loss.rounding.relativeL2()}});
    return fields;
}

std::vector<std::string> withLoss(std::vector<std::string> cells, const CastLoss& loss)
{
    cells.insert(cells.end(), {formatInteger(loss.overflows), formatInteger(loss.flushedToZero),
                               figure(loss.rounding.largestFinite), figure(loss.rounding.relativeL2())});
    return cells;
}

/// The plan's own order, except that quantizing lists the worst error first.
std::vector<std::size_t> rowOrder(const ExportPlan& plan, const Losses& losses)
{
    std::vector<std::size_t> order(plan.tensors.size());
    std::iota(order.begin(), order.end(), 0);
    if (!plan.options.quantize.empty() && !losses.empty()) {
        std::ranges::stable_sort(order, std::greater(),
                                 [&](std::size_t i) { return losses[i] ? losses[i]->rounding.relativeL2() : -1; });
    }
    return order;
}

void printJson(const ExportPlan& plan, const Losses& losses, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.field("output", plan.options.output);
    const Value::Fields total{{"source_bytes", plan.sourceBytes}, {"bytes", plan.outputBytes}};
    json.field("total", Value::dict(losses.empty() ? total : withLoss(total, totalOf(losses))));
    json.field("free_bytes", valueOrNone(plan.freeBytes));
    json.beginList("files");
    for (const FileLayout& file : plan.layout.files) {
        json.item(Value::dict({{"name", file.name.empty() ? plan.options.output : file.name}, {"bytes", file.size}}));
    }
    json.beginList("tensors");
    for (const std::size_t i : rowOrder(plan, losses)) {
        const PlannedTensor& tensor = plan.tensors[i];
        const Value::Fields row{{"key", tensor.key},
                                {"dtype", nameOf(tensor.written->dtype())},
                                {"bytes", tensor.written->bytes()},
                                {"source_key", tensor.source.key},
                                {"source_dtype", nameOf(tensor.source.dtype())},
                                {"source_bytes", tensor.sourceBytes()}};
        json.item(Value::dict(losses.empty() ? row : withLoss(row, losses[i].value_or(CastLoss{}))));
    }
    json.beginList("left_out");
    for (const Omission& omission : plan.layout.leftOut) {
        json.item(Value::dict({{"key", omission.key}, {"reason", omission.reason}}));
    }
    json.field("notes", listValue(plan.layout.notes));
    json.beginList("findings");
    for (const Finding& fault : plan.faults) {
        json.item(findingValue(fault));
    }
    json.finish();
}

void printPlan(const ExportPlan& plan, const Losses& losses, Terminal& terminal)
{
    Table tensors({"KEY", "FROM", "TO", ">BEFORE", ">AFTER", ">OVERFLOW", ">TO ZERO", ">MAX ERROR", ">REL ERROR"});
    for (const std::size_t i : rowOrder(plan, losses)) {
        const PlannedTensor& tensor = plan.tensors[i];
        const std::vector<std::string> cells{tensor.key, tensor.sourceLabel(), tensor.writtenLabel(),
                                             tensor.isAdded() ? "" : formatBytes(tensor.source.bytes()),
                                             formatBytes(tensor.written->bytes())};
        tensors.add(losses[i] ? withLoss(cells, *losses[i]) : cells);
    }
    tensors.add(
        withLoss({"total", "", "", formatBytes(plan.sourceBytes), formatBytes(plan.outputBytes)}, totalOf(losses)));
    Table files({"FILE", ">SIZE"});
    for (const FileLayout& file : plan.layout.files) {
        files.add({file.name.empty() ? plan.options.output : file.name, formatBytes(file.size)});
    }
    terminal.print(tensors.text() + "\n" + files.text() + "\n");
    terminal.printLine(fmt::format("Would write {} to {}{}.", formatBytes(plan.outputBytes), plan.options.output,
                                   plan.freeBytes ? ", where " + formatBytes(*plan.freeBytes) + " is free" : ""));
}

void dryRun(const ExportPlan& plan, const Arguments& arguments, Terminal& terminal)
{
    Losses losses(plan.tensors.size());
    measureCastLoss(plan, terminal.job(), [&](std::size_t tensor, const CastLoss& loss) { losses[tensor] = loss; });
    (arguments.json ? printJson : printPlan)(plan, losses, terminal);
    if (totalOf(losses).overflows > 0 && plan.options.onOverflow == OverflowPolicy::Error) {
        terminal.remark(
            "Values would overflow, so this export would be refused; --on-overflow keep-dtype spares their tensors.");
    }
    if (plan.outputExists && !plan.options.overwrite) {
        terminal.remark(plan.options.output + " exists, so this export would be refused; --overwrite replaces it.");
    }
}

void remarkOn(const Layout& layout, Terminal& terminal)
{
    std::ranges::for_each(layout.notes, [&](const std::string& note) { terminal.remark(note); });
    std::map<std::string, std::vector<std::string>> byReason;
    for (const Omission& omission : layout.leftOut) {
        byReason[omission.reason].push_back(omission.key);
    }
    for (const auto& [reason, keys] : byReason) {
        constexpr std::size_t mostNamed = 24;
        terminal.remark(fmt::format("Left out ({}): {}.", reason, listOf(keys, mostNamed)));
    }
}

void write(const ExportPlan& plan, const Arguments& arguments, const Job& job)
{
    try {
        if (arguments.part > 0) {
            runExportPart(plan, arguments.part, arguments.parts, job);
        } else {
            (arguments.finish ? finishExportParts : runExport)(plan, job);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Cancelled || !hasInterruptedExport(plan.options.output)) {
            throw;
        }
        throw Error(error.kind(), interruptedExportPlace(plan.options.output),
                    "the export was cancelled, and its unfinished work is in this folder",
                    "run the same command to carry on, or remove the folder");
    }
}

} // namespace

Exit runConvert(const Arguments& arguments, Terminal& terminal)
{
    return runExportOf(openInput(arguments.paths.front(), arguments, terminal), arguments, terminal);
}

Exit runExportOf(Checkpoint checkpoint, const Arguments& arguments, Terminal& terminal)
{
    const Job& job = terminal.job();
    auto source = std::make_shared<const Checkpoint>(std::move(checkpoint));
    const bool isSent = ssh::isAddress(arguments.exporting.output);
    if (isSent && (arguments.slurmTasks > 0 || arguments.part > 0 || arguments.finish)) {
        throw Error(ErrorKind::Invalid, arguments.exporting.output,
                    "an export in parts needs all its files on one host", "copy what it reads there first");
    }
    const ExportPlan plan = isSent ? hosts::planToSend(source, arguments.exporting, job)
                                   : planExport(std::move(source), arguments.exporting, job);
    remarkOn(plan.layout, terminal);
    for (const Finding& fault : plan.faults) {
        terminal.remark("The result may not load: " + fault.message);
    }
    if (arguments.slurmTasks > 0) {
        checkOutput(plan);
        submitToSlurm(arguments, plan.options, terminal);
        return Exit::Fine;
    }
    if (arguments.dryRun) {
        dryRun(plan, arguments, terminal);
        return Exit::Fine;
    }
    if (isSent) {
        terminal.remark(fmt::format("Sending {} over the link.", formatBytes(plan.outputBytes)));
        hosts::send(plan, job);
    } else {
        write(plan, arguments, job);
    }
    if (arguments.json) {
        printJson(plan, {}, terminal);
    } else if (arguments.part > 0) {
        terminal.remark(
            fmt::format("Wrote part {} of {} of {}.", arguments.part, arguments.parts, plan.options.output));
    } else {
        terminal.remark(fmt::format("Wrote {}{}: {}, {}.", plan.options.verify ? "and verified " : "",
                                    plan.options.output, countOf(plan.tensors.size(), "tensor"),
                                    formatBytes(plan.outputBytes)));
    }
    return Exit::Fine;
}

} // namespace wscope::cli
