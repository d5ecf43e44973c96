#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/analysis/statistics/histogram.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/encoding.h"
#include "core/tensor/passes.h"

#include <algorithm>

namespace wscope::cli {
namespace {

struct Measurement {
    std::optional<Stats> stats;
    Histogram histogram;
    std::string failure;
};

Measurement measure(const Tensor& tensor, const Arguments& arguments, const Job& job)
{
    if (const Error* problem = tensor.values->problem()) {
        return {.failure = problem->cause()};
    }
    try {
        const Distribution distribution = scanDistribution(tensor.values, job);
        constexpr std::size_t tableBins = 12;
        const HistogramRequest request{.bins = arguments.json ? arguments.bins : tableBins, .exactBinCount = true};
        return {distribution.stats, histogramOf(distribution, request, job.silent())};
    } catch (const Error& error) {
        if (!arguments.partial || error.kind() == ErrorKind::Cancelled) {
            throw;
        }
        return {.failure = error.cause()};
    }
}

std::string jsonOf(const Tensor& tensor, const Measurement& measured)
{
    Value::Fields row{{"key", tensor.key}};
    addStatsFields(row, measured.stats ? &*measured.stats : nullptr);
    const Histogram& histogram = measured.histogram;
    row.emplace_back("histogram",
                     Value::dict({{"edges", listValue(histogram.edges)}, {"counts", listValue(histogram.counts)}}));
    if (!measured.stats) {
        row.emplace_back("unreadable", measured.failure);
    }
    return toJson(Value::dict(std::move(row)));
}

std::string sparkline(const Histogram& histogram)
{
    constexpr std::array blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::string line;
    for (const std::uint64_t count : histogram.counts) {
        const auto tallest = static_cast<double>(std::max<std::uint64_t>(1, std::ranges::max(histogram.counts)));
        line += blocks[static_cast<std::size_t>(std::ceil(8 * static_cast<double>(count) / tallest))];
    }
    return line;
}

std::vector<std::string> cellsOf(const Tensor& tensor, const Measurement& measured)
{
    const std::string dtype(typeLabelOf(tensor));
    if (!measured.stats) {
        return {tensor.key, dtype, "-", "-", "-", "-", "-", "-", "-", "-", "unreadable: " + measured.failure};
    }
    const Stats& stats = *measured.stats;
    return {tensor.key,
            dtype,
            formatInteger(stats.count),
            figure(stats.min),
            figure(stats.max),
            figure(stats.mean),
            figure(stats.std),
            formatInteger(stats.zero),
            formatInteger(stats.nan),
            formatInteger(stats.inf),
            sparkline(measured.histogram)};
}

} // namespace

Exit runStats(const Arguments& arguments, Terminal& terminal)
{
    const Checkpoint checkpoint = openSelection(arguments, terminal);
    const std::vector<std::size_t> order = naturalOrder(checkpoint);
    std::uint64_t bytes = 0;
    std::vector<const TensorSource*> sources;
    for (const Tensor& tensor : checkpoint.tensors) {
        sources.push_back(tensor.values.get());
        bytes += tensor.isReadable() ? tensor.values->bytes() : 0;
    }
    terminal.job().beginStage("Scanning", bytes);
    const Work work = workOf(sources, terminal.job());

    JsonOutput json(terminal);
    json.beginList("tensors");
    Table table({"KEY", "DTYPE", ">COUNT", ">MIN", ">MAX", ">MEAN", ">STD", ">ZERO", ">NAN", ">INF", "HISTOGRAM"});
    // In batches, so that histograms never pile up.
    const std::size_t batch = std::max<std::size_t>(4, (1 << 18) / arguments.bins);
    for (std::size_t first = 0; first < order.size(); first += batch) {
        std::vector<std::vector<std::string>> rows(std::min(batch, order.size() - first));
        const auto measureOne = [&](std::size_t i) {
            const Tensor& tensor = checkpoint.tensors[order[first + i]];
            const Measurement measured = measure(tensor, arguments, terminal.job());
            rows[i] = arguments.json ? std::vector{jsonOf(tensor, measured)} : cellsOf(tensor, measured);
        };
        parallelFor(rows.size(), terminal.job(), measureOne, work);
        for (const std::vector<std::string>& row : rows) {
            arguments.json ? json.rawItem(row.front()) : table.add(row);
        }
    }
    arguments.json ? json.finish() : terminal.print(table.text());
    return Exit::Fine;
}

} // namespace wscope::cli
