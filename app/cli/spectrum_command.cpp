#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/analysis/compare/comparison.h"
#include "core/analysis/statistics/computed_sources.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"

#include <fmt/format.h>

namespace wscope::cli {
namespace {

struct Row {
    std::string key;
    SourcePtr values; // null if there is nothing to measure, for the reason in `failure`
    std::string failure;
    std::optional<Spectrum> spectrum;
};

bool isMatrix(const Tensor& tensor)
{
    return !tensor.isCompanion && hasSpectrum(logicalShapeOf(tensor));
}

Row rowOf(const Tensor& tensor)
{
    const Error* problem = tensor.values->problem();
    return problem != nullptr ? Row{.key = tensor.key, .failure = problem->cause()} : Row{tensor.key, tensor.values};
}

std::vector<Row> rowsOfWeights(const Arguments& arguments, Terminal& terminal)
{
    const Checkpoint checkpoint = openSelection(arguments, terminal);
    std::vector<Row> rows;
    for (const std::size_t position : naturalOrder(checkpoint)) {
        if (isMatrix(checkpoint.tensors[position])) {
            rows.push_back(rowOf(checkpoint.tensors[position]));
        }
    }
    return rows;
}

Row rowOfChange(const Comparison& comparison, std::size_t pair)
{
    const std::string& key = comparison.rightOf(pair)->key;
    const PairResult& result = comparison.results[pair];
    if (result.status == Status::OnlyRight) {
        return {.key = key, .failure = "the base has no such tensor"};
    }
    if (result.status == Status::Unreadable) {
        return {.key = key, .failure = result.explanation};
    }
    const auto [left, right] = comparison.sidesOf(pair);
    if (!left) {
        return {.key = key, .failure = "the base's tensor has another shape, or cannot be decoded"};
    }
    return {key, differenceSource(left, right)};
}

std::vector<Row> rowsOfChanges(const Arguments& arguments, Terminal& terminal)
{
    const auto base = std::make_shared<const Checkpoint>(openInput(arguments.base, arguments, terminal));
    const auto tuned = std::make_shared<const Checkpoint>(openInput(arguments.paths.front(), arguments, terminal));
    Comparison comparison = beginComparison(base, tuned);
    selectPairs(comparison, arguments.selection);
    requireSelected(!comparison.results.empty(), arguments);
    // Measuring finds the pairs that are transposed or permuted, whose plain difference would mean nothing.
    finishComparison(comparison, terminal.job());
    std::vector<Row> rows;
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        if (const Tensor* tensor = comparison.rightOf(pair); tensor != nullptr && isMatrix(*tensor)) {
            rows.push_back(rowOfChange(comparison, pair));
        }
    }
    if (!rows.empty() && std::ranges::none_of(rows, [](const Row& row) { return row.values != nullptr; })) {
        throw Error(ErrorKind::Invalid, rows.front().key, rows.front().failure,
                    "see how the two line up with wscope diff");
    }
    return rows;
}

void measure(std::vector<Row>& rows, const Arguments& arguments, const Job& job)
{
    std::vector<Row*> measured;
    std::vector<SourcePtr> sources;
    for (Row& row : rows) {
        if (row.values) {
            requireSpectrumFits(row.values->shape(), arguments.spectrum, row.key);
            measured.push_back(&row);
            sources.push_back(row.values);
        }
    }
    forEachSpectrum(sources, arguments.spectrum, job, [&](std::size_t i) {
        try {
            measured[i]->spectrum = spectrumOf(sources[i], arguments.spectrum, job);
        } catch (const Error& error) {
            job.throwIfStopped();
            if (error.kind() != ErrorKind::Invalid && !arguments.partial) {
                throw;
            }
            measured[i]->failure = error.cause();
        }
    });
}

void printJson(const std::vector<Row>& rows, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.beginList("tensors");
    for (const Row& row : rows) {
        const std::optional<Spectrum>& found = row.spectrum;
        const Value item = Value::dict({{"key", row.key},
                                        {"singular_values", found ? listValue(found->values) : Value()},
                                        {"stable_rank", found ? valueOrNone(found->stableRank()) : Value()},
                                        {"rank_90", found ? valueOrNone(found->rank90()) : Value()},
                                        {"l2", found ? Value(found->norm) : Value()}});
        json.item(found ? item : item.with("unreadable", row.failure));
    }
    json.finish();
}

void printTable(const std::vector<Row>& rows, Terminal& terminal)
{
    constexpr std::size_t mostShown = 6;
    Table table({"KEY", ">STABLE RANK", ">RANK FOR 90%", ">OF", "LARGEST SINGULAR VALUES"});
    for (const Row& row : rows) {
        if (!row.spectrum) {
            table.add({row.key, "-", "-", "-", row.failure});
            continue;
        }
        const Spectrum& spectrum = *row.spectrum;
        std::string values;
        for (std::size_t i = 0; i < std::min(mostShown, spectrum.values.size()); ++i) {
            values += (i == 0 ? "" : " ") + figure(spectrum.values[i], 3);
        }
        const std::optional<std::size_t> rank = spectrum.rank90();
        table.add({row.key, figure(spectrum.stableRank().value_or(Stats::undefined), 3),
                   rank ? formatInteger(*rank) : "> " + formatInteger(spectrum.values.size()),
                   formatInteger(spectrum.fullCount), values + (spectrum.values.size() > mostShown ? " …" : "")});
    }
    terminal.print(rows.empty() ? "No tensor has two or more axes.\n" : table.text());
}

} // namespace

Exit runSpectrum(const Arguments& arguments, Terminal& terminal)
{
    std::vector<Row> rows = (arguments.base.empty() ? rowsOfWeights : rowsOfChanges)(arguments, terminal);
    measure(rows, arguments, terminal.job());
    (arguments.json ? printJson : printTable)(rows, terminal);
    return Exit::Fine;
}

} // namespace wscope::cli
