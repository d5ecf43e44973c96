#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/analysis/compare/conclusions.h"
#include "core/analysis/compare/value_matching.h"
#include "core/analysis/report/report.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/recipe.h"

#include <fmt/format.h>

namespace wscope::cli {
namespace {

Value rowOf(const Comparison& comparison, std::size_t pair)
{
    const auto keyOrNone = [](const Tensor* tensor) { return tensor != nullptr ? Value(tensor->key) : Value(); };
    const PairResult& result = comparison.results[pair];
    Value::Fields row{{"left", keyOrNone(comparison.leftOf(pair))},
                      {"right", keyOrNone(comparison.rightOf(pair))},
                      {"status", nameOf(result.status)}};
    addDifferenceFields(row, result.difference ? &*result.difference : nullptr);
    if (!result.explanation.empty()) {
        row.emplace_back("explanation", result.explanation);
    }
    if (result.quantizationError != QuantizationError::NotJudged) {
        row.emplace_back("quantization",
                         Value::dict({{"usual_rel_l2", result.usualError},
                                      {"excessive", result.quantizationError == QuantizationError::Excessive}}));
    }
    if (result.realigned) {
        Value::Fields figures;
        addDifferenceFields(figures, &result.realigned->difference);
        row.emplace_back("realigned", Value::dict(std::move(figures)));
    }
    return Value::dict(std::move(row));
}

Value partsValue(std::span<const PartChange> parts)
{
    Value::Items items;
    for (const PartChange& part : parts) {
        Value::Fields row{{"index", part.index}, {"label", part.label}};
        addDifferenceFields(row, &part.change);
        items.push_back(Value::dict(std::move(row)));
    }
    return Value::list(std::move(items));
}

void printParts(const Comparison& comparison, const Conclusions& found, Terminal& terminal)
{
    constexpr std::size_t mostOfAKind = 10;
    Table table({"PART", ">INDEX", "KEY", ">REL L2", ">MAX ABS"});
    for (const std::vector<PartChange>& parts : found.leading) {
        for (const PartChange& part : std::span(parts).first(std::min(parts.size(), mostOfAKind))) {
            table.add({part.label, std::to_string(part.index), comparison.keyOf(part.pair), figure(sizeOf(part.change)),
                       figure(part.change.maxAbs())});
        }
    }
    terminal.print("\n");
    terminal.printLine(found.text);
    terminal.print(table.isEmpty() ? "No head, expert or token row is known to have changed. Heads need a config.\n"
                                   : "\n" + table.text());
}

void printRules(const std::vector<std::string>& rules, Terminal& terminal)
{
    terminal.print(rules.empty() ? "\nNo rename rule follows from the values.\n" : "\nThe rename rules:\n");
    for (const std::string& rule : rules) {
        terminal.printLine("  --rename " + shellWord(rule));
    }
}

/// `found` is null without --parts.
void printJson(const Comparison& comparison, const std::vector<ValueChange>& changes, const Conclusions* found,
               const std::vector<std::string>& rules, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.field("summary", summaryOf(comparison));
    if (found != nullptr) {
        json.field("conclusions", found->text);
    }
    json.field("alignment", listValue(comparison.alignment.notes));
    json.field("rules", listValue(rules));
    const std::optional<Difference> weights = totalsOf(comparison).weights;
    Value::Fields figures;
    addDifferenceFields(figures, weights ? &*weights : nullptr);
    json.field("weights", Value::dict(std::move(figures)));
    json.beginList("tensors");
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        const Value row = rowOf(comparison, pair);
        json.item(found != nullptr ? row.with("parts", partsValue(found->partsByPair[pair])) : row);
    }
    json.beginList("values");
    for (const ValueChange& change : changes) {
        Value row = Value::dict({{"key", change.key}});
        row = change.left ? row.with("left", *change.left) : row;
        json.item(change.right ? row.with("right", *change.right) : row);
    }
    json.finish();
}

std::vector<std::string> cellsOf(const Comparison& comparison, std::size_t pair)
{
    const PairResult& result = comparison.results[pair];
    std::string remark = result.explanation;
    if (result.status == Status::Reshaped) {
        remark = fmt::format("{} → {}. {}", formatShape(logicalShapeOf(*comparison.leftOf(pair))),
                             formatShape(logicalShapeOf(*comparison.rightOf(pair))), remark);
    }
    const std::string status(nameOf(result.status));
    const Difference* figures = result.figures();
    if (figures == nullptr) {
        return {comparison.keyOf(pair), status, "", "", "", "", remark};
    }
    return {comparison.keyOf(pair),
            status,
            formatInteger(figures->changed),
            figure(figures->maxAbs()),
            figure(figures->relativeL2()),
            figure(figures->cosine(), 7),
            remark};
}

void printTables(const Comparison& comparison, const std::vector<ValueChange>& changes, bool showAll,
                 Terminal& terminal)
{
    terminal.printLine(summaryOf(comparison));
    for (const std::string& note : comparison.alignment.notes) {
        terminal.printLine(note);
    }
    Table tensors({"KEY", "STATUS", ">CHANGED", ">MAX ABS", ">REL L2", ">COSINE", ""});
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        if (showAll || comparison.results[pair].status != Status::Identical) {
            tensors.add(cellsOf(comparison, pair));
        }
    }
    Table values({"VALUE", "LEFT", "RIGHT"});
    std::size_t oneSided = 0;
    const auto shown = [](const std::optional<Value>& value) { return value ? value->display(40) : "(absent)"; };
    for (const ValueChange& change : changes) {
        if (showAll || (change.left && change.right)) {
            values.add({change.key, shown(change.left), shown(change.right)});
        } else {
            ++oneSided;
        }
    }
    for (const Table* table : {&tensors, &values}) {
        terminal.print(table->isEmpty() ? "" : "\n" + table->text());
    }
    if (oneSided > 0) {
        terminal.print(fmt::format("\nOn one side only: {}, which --all lists.\n", countOf(oneSided, "plain value")));
    }
}

} // namespace

Exit runDiff(const Arguments& arguments, Terminal& terminal)
{
    AlignOptions options{{arguments.renames.begin(), arguments.renames.end()}, arguments.leftRoot, arguments.rightRoot};
    const auto left = std::make_shared<const Checkpoint>(openInput(arguments.paths[0], arguments, terminal));
    const auto right = std::make_shared<const Checkpoint>(openInput(arguments.paths[1], arguments, terminal));
    Comparison comparison = beginComparison(left, right, options, arguments.tolerance);
    if (arguments.matchesValues && hasUnmatchedOnBothSides(comparison.alignment)) {
        std::ranges::move(rulesFromValues(*left, *right, options, terminal.job()), std::back_inserter(options.renames));
        comparison = beginComparison(left, right, options, arguments.tolerance);
    }
    std::vector<std::string> rules;
    std::ranges::transform(options.renames, std::back_inserter(rules), &RenameRule::text);
    selectPairs(comparison, arguments.selection);
    requireSelected(!comparison.results.empty(), arguments);
    finishComparison(comparison, terminal.job());
    const bool concludes = arguments.showParts || !arguments.report.empty();
    const Conclusions found = concludes ? conclusionsOf(comparison, terminal.job()) : Conclusions();
    // A file that changed under the scan is no difference between the checkpoints.
    checkUnchanged(*left);
    checkUnchanged(*right);

    std::vector<ValueChange> changes = compareValues(*left, *right);
    std::erase_if(changes, [&](const ValueChange& change) { return !arguments.selection.selects(change.key); });
    if (arguments.json) {
        printJson(comparison, changes, arguments.showParts ? &found : nullptr, rules, terminal);
    } else {
        printTables(comparison, changes, arguments.showAll, terminal);
        if (arguments.matchesValues) {
            printRules(rules, terminal);
        }
        if (arguments.showParts) {
            printParts(comparison, found, terminal);
        }
    }
    if (!arguments.report.empty()) {
        writeReport(arguments.report, comparisonReport(comparison, found, terminal.job()), {left.get(), right.get()},
                    terminal);
    }

    if (!arguments.rulesRecipe.empty()) {
        writeReport(arguments.rulesRecipe, recipeToJson(recipeOf(options.renames)), {left.get(), right.get()},
                    terminal);
    }
    std::vector<std::string> unexpected;
    for (const std::size_t pair : differencesOutside(comparison, arguments.onlyChanged)) {
        unexpected.push_back(comparison.keyOf(pair));
    }
    if (!unexpected.empty() && !arguments.onlyChanged.empty()) {
        terminal.remark(fmt::format("Differences outside --only-changed: {}.", listOf(unexpected, 5)));
    }
    return unexpected.empty() ? Exit::Fine : Exit::Found;
}

} // namespace wscope::cli
