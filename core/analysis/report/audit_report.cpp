#include "core/analysis/audit/evidence.h"
#include "core/analysis/report/plots.h"
#include "core/analysis/report/report.h"
#include "core/analysis/statistics/overview.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

using namespace report;

void addEvidence(Page& page, const std::vector<Evidence>& evidence)
{
    std::vector<std::vector<Html>> rows;
    for (const Evidence& each : evidence) {
        std::vector<Html>& row = rows.emplace_back();
        row.push_back(each.isAtFault ? element("strong", text(each.key)) : text(each.key));
        row.push_back(text(each.shape ? formatShape(*each.shape) : "missing"));
        if (each.stats) {
            row.insert(row.end(),
                       {text(formatNumber(each.stats->rms())), text(formatNumber(each.stats->largestMagnitude())),
                        text(formatShare(each.stats->zeroShare())), sketchPlot(each.stats->sketch)});
        }
    }
    page.table(std::to_array<std::string_view>({"Beside its peers", "Shape", "RMS", "Largest", "Zeros", "Histogram"}),
               2, rows, rows.size());
}

void addFindings(Page& page, const Checkpoint& checkpoint, const Audit& audit, const StatsCache& cache, const Job& job)
{
    constexpr std::size_t mostPlots = 24;
    std::size_t plots = 0;
    const TensorIndex index(checkpoint);
    for (const Finding& finding : audit.findings) {
        std::string body =
            element("h3", text(fmt::format("{}: {}", nameOf(finding.severity), finding.message))).markup +
            element("p", text(finding.why)).markup + element("p", text(finding.remedy), "soft").markup;
        const Tensor* tensor = finding.keys.empty() ? nullptr : checkpoint.findTensor(finding.keys.front());
        if (tensor != nullptr && finding.severity != Severity::Note && cache.find(tensor->values) &&
            plots++ < mostPlots) {
            const Histogram histogram = histogramOf(*measureDistribution(tensor->values, job), {.bins = 110}, job);
            body += histogramPlot({&histogram, 1}, "finite values").markup;
        }
        page.add(element("section", {body}, nameOf(finding.severity)));
        if (!finding.peers.empty()) {
            addEvidence(page, evidenceOf(finding, checkpoint, index, cache));
        }
    }
    if (!audit.notScanned.empty()) {
        page.heading("Not scanned");
        std::vector<std::vector<Html>> rows;
        for (const Audit::Skipped& skipped :
             std::span(audit.notScanned).first(std::min(audit.notScanned.size(), Page::mostRows))) {
            rows.push_back({text(skipped.key), element("div", text(skipped.reason), "wrap")});
        }
        page.table(std::to_array<std::string_view>({"Key", "Reason"}), 2, rows, audit.notScanned.size());
    }
}

void addContents(Page& page, const Overview& overview)
{
    page.heading("Contents");
    std::vector<std::vector<Html>> rows;
    for (const auto* shares : {&overview.byPart, &overview.byDType}) {
        for (const Share& share : *shares) {
            rows.push_back({text(share.label), text(formatInteger(share.tensors)), text(formatCount(share.elements)),
                            text(formatBytes(share.bytes))});
        }
    }
    page.table(std::to_array<std::string_view>({"Part or dtype", "Tensors", "Elements", "Size"}), 1, rows, rows.size());
}

std::vector<Html> rowOf(const Tensor& tensor, const std::optional<Stats>& stats)
{
    std::vector<Html> row{text(tensor.key), text(nameOf(tensor.dtype())), text(formatShape(tensor.shape()))};
    if (stats) {
        for (const double figure : {stats->min, stats->max, stats->mean, stats->std}) {
            row.push_back(text(std::isnan(figure) ? "–" : formatNumber(figure)));
        }
        for (const std::uint64_t count : {stats->zero, stats->nan, stats->inf}) {
            row.push_back(text(formatInteger(count)));
        }
        row.push_back(sketchPlot(stats->sketch));
    }
    return row;
}

void addTensors(Page& page, const Checkpoint& checkpoint, const StatsCache& cache)
{
    std::vector<const Tensor*> tensors;
    std::vector<std::string_view> keys;
    std::vector<double> spreads;
    for (const Tensor& tensor : checkpoint.tensors) {
        tensors.push_back(&tensor);
        keys.push_back(tensor.key);
        spreads.push_back(cache.find(tensor.values).value_or(Stats{}).std);
    }
    if (const Html map = layerMapPlot(keys, spreads, "Standard deviation"); !map.markup.empty()) {
        page.heading("Layers");
        page.add(map);
    }
    std::ranges::sort(tensors, naturalLess, &Tensor::key);
    std::vector<std::vector<Html>> rows;
    for (const Tensor* tensor : std::span(tensors).first(std::min(tensors.size(), Page::mostRows))) {
        rows.push_back(rowOf(*tensor, cache.find(tensor->values)));
    }
    page.heading("Tensors");
    page.table(std::to_array<std::string_view>(
                   {"Key", "Dtype", "Shape", "Min", "Max", "Mean", "Std", "Zeros", "NaN", "Inf", "Histogram"}),
               3, rows, tensors.size());
}

} // namespace

std::string auditReport(const Checkpoint& checkpoint, const Audit& audit, const StatsCache& cache, const Job& job)
{
    const Overview overview = overviewOf(checkpoint, linkParameters(checkpoint));
    Page page("Audit of " + baseName(checkpoint.location), overview.headline);
    page.paragraph(audit.verdict(), "lead");
    page.paragraph(trim(audit.summary() + ". " + audit.caveat()), "soft");
    addFindings(page, checkpoint, audit, cache, job);
    addContents(page, overview);
    addTensors(page, checkpoint, cache);
    return page.finish();
}

} // namespace wscope
