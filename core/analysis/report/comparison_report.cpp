#include "core/analysis/report/plots.h"
#include "core/analysis/report/report.h"
#include "core/analysis/statistics/computed_sources.h"
#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "core/io/location.h"

#include <algorithm>
#include <fmt/format.h>
#include <numeric>

namespace wscope {
namespace {

using namespace report;

double changeOf(const PairResult& result)
{
    return result.figures() != nullptr ? result.figures()->relativeL2() : Stats::undefined;
}

void addLayerMap(Page& page, const Comparison& comparison)
{
    std::vector<std::string_view> keys;
    std::vector<double> changes;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        keys.push_back(comparison.keyOf(i));
        changes.push_back(changeOf(comparison.results[i]));
    }
    if (const Html map = layerMapPlot(keys, changes, "Relative L2 change"); !map.markup.empty()) {
        page.heading("Layers");
        page.add(map);
    }
}

void addParts(Page& page, const Comparison& comparison, const Conclusions& found)
{
    constexpr std::size_t mostOfAKind = 12;
    std::vector<std::vector<Html>> rows;
    for (const std::vector<PartChange>& parts : found.leading) {
        for (const PartChange& part : std::span(parts).first(std::min(parts.size(), mostOfAKind))) {
            rows.push_back({text(part.label), text(comparison.keyOf(part.pair)), text(std::to_string(part.index)),
                            text(formatNumber(sizeOf(part.change)))});
        }
    }
    if (!rows.empty()) {
        page.heading("Most changed heads, experts and tokens");
        page.table(std::to_array<std::string_view>({"Part", "Key", "Index", "Relative L2"}), 2, rows, rows.size());
    }
}

void addRanks(Page& page, const Comparison& comparison, const Conclusions& found)
{
    std::vector<std::vector<Html>> rows;
    rows.reserve(found.ranks.size());
    for (const auto& [pair, spectrum] : found.ranks) {
        rows.push_back({text(comparison.keyOf(pair)), text(rankSentence(spectrum, "the change")),
                        text(formatNumber(spectrum.stableRank().value_or(0), 3))});
    }
    if (!rows.empty()) {
        page.heading("Rank of the change");
        page.table(std::to_array<std::string_view>({"Key", "Rank", "Stable rank"}), 2, rows, rows.size());
    }
}

void addLargestChanges(Page& page, const Comparison& comparison, const Job& job)
{
    std::vector<std::size_t> pairs;
    for (std::size_t i = 0; i < comparison.results.size(); ++i) {
        if (const Difference* figures = comparison.results[i].figures(); figures != nullptr && figures->changed > 0) {
            pairs.push_back(i);
        }
    }
    std::ranges::stable_sort(pairs, std::greater(), [&](std::size_t i) { return changeOf(comparison.results[i]); });
    constexpr std::size_t mostPlots = 8;
    pairs.resize(std::min(pairs.size(), mostPlots));
    if (!pairs.empty()) {
        page.heading("Largest changes");
    }
    for (const std::size_t pair : pairs) {
        const PairResult& result = comparison.results[pair];
        const SourcePtr left = result.realigned ? result.realigned->left : comparison.leftOf(pair)->values;
        const SourcePtr right = result.realigned ? result.realigned->right : comparison.rightOf(pair)->values;
        const HistogramRequest request{.bins = 110};
        const std::array sides{measureDistribution(left, job), measureDistribution(right, job)};
        const Histogram differences =
            histogramOf(*measureDistribution(differenceSource(left, right), job), request, job);
        page.add(element("section",
                         {element("h3", text(comparison.keyOf(pair))).markup +
                          element("p", text(result.explanation), "soft").markup +
                          histogramPlot(histogramsOf(sides, request, job), "left (blue) and right (orange)").markup +
                          histogramPlot({&differences, 1}, "right − left").markup},
                         "note"));
    }
}

void addValues(Page& page, const Comparison& comparison)
{
    const std::vector<ValueChange> changes = compareValues(*comparison.left, *comparison.right);
    const auto cell = [](const std::optional<Value>& value) {
        return element("div", text(value ? value->display() : "(absent)"), "wrap");
    };
    std::vector<std::vector<Html>> rows;
    for (const ValueChange& change : std::span(changes).first(std::min(changes.size(), Page::mostRows))) {
        rows.push_back({text(change.key), cell(change.left), cell(change.right)});
    }
    if (!rows.empty()) {
        page.heading("Metadata, config and hyperparameters");
        page.table(std::to_array<std::string_view>({"Key", "Left", "Right"}), 3, rows, changes.size());
    }
}

void addPairs(Page& page, const Comparison& comparison)
{
    std::vector<std::size_t> pairs(comparison.results.size());
    std::iota(pairs.begin(), pairs.end(), 0);
    std::ranges::stable_partition(pairs, [&](std::size_t i) { return isDifference(comparison.results[i].status); });
    const auto outline = [](const Tensor* tensor) {
        return text(tensor != nullptr ? fmt::format("{} {}", typeLabelOf(*tensor), formatShape(logicalShapeOf(*tensor)))
                                      : "–");
    };
    std::vector<std::vector<Html>> rows;
    for (const std::size_t pair : std::span(pairs).first(std::min(pairs.size(), Page::mostRows))) {
        const PairResult& result = comparison.results[pair];
        const Html why = result.explanation.empty() ? Html{} : element("div", text(result.explanation), "soft");
        std::vector<Html>& row = rows.emplace_back();
        row = {{text(comparison.keyOf(pair)).markup + why.markup},
               text(nameOf(result.status)),
               outline(comparison.leftOf(pair)),
               outline(comparison.rightOf(pair))};
        if (const Difference* figures = result.figures()) {
            row.insert(row.end(), {text(formatInteger(figures->changed)), text(formatNumber(figures->maxAbs())),
                                   text(formatNumber(figures->relativeL2())),
                                   text(std::isnan(figures->cosine()) ? "–" : formatNumber(figures->cosine(), 7))});
        }
    }
    page.heading("Tensors");
    page.table(std::to_array<std::string_view>(
                   {"Key", "Status", "Left", "Right", "Changed", "Largest", "Relative L2", "Cosine"}),
               4, rows, pairs.size());
}

} // namespace

std::string comparisonReport(const Comparison& comparison, const Conclusions& found, const Job& job)
{
    Page page(
        fmt::format("{} ↔ {}", baseName(comparison.left->location), baseName(comparison.right->location)),
        fmt::format("{} on the left, {} on the right", comparison.left->description, comparison.right->description));
    page.paragraph(summaryOf(comparison), "lead");
    if (!found.text.empty()) {
        page.paragraph(found.text);
    }
    for (const std::string& note : comparison.alignment.notes) {
        page.paragraph(note, "soft");
    }
    addLayerMap(page, comparison);
    addParts(page, comparison, found);
    addRanks(page, comparison, found);
    addLargestChanges(page, comparison, job);
    addValues(page, comparison);
    addPairs(page, comparison);
    return page.finish();
}

} // namespace wscope
