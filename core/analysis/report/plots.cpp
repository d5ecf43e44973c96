#include "core/analysis/report/plots.h"

#include "core/base/numbers.h"
#include "core/conventions/data_flow.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <ranges>

namespace wscope::report {
namespace {

struct Frame {
    double left;
    double bottom;
    double width;
    double height;
};

/// `heights` run from 0 to 1.
std::string bars(std::span<const double> heights, Frame frame, std::string_view cssClass)
{
    std::string path = fmt::format("M{} {}", frame.left, frame.bottom);
    for (const double height : heights) {
        path += fmt::format("V{:.1f}h{:.3g}", frame.bottom - (height > 0 ? std::max(1.0, height * frame.height) : 0),
                            frame.width / static_cast<double>(heights.size()));
    }
    return fmt::format(R"(<path class="{}" d="{}V{}z"/>)", cssClass, path, frame.bottom);
}

std::string label(double x, double y, std::string_view anchor, std::string_view plain, int turn = 0)
{
    return fmt::format(R"svg(<text transform="translate({:.0f} {:.0f}) rotate({})" text-anchor="{}">{}</text>)svg", x,
                       y, turn, anchor, text(plain).markup);
}

Html picture(double width, double height, const std::string& content)
{
    return {fmt::format(R"(<svg width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">{2}</svg>)", width,
                        height, content)};
}

/// From pale to dark blue, so that it reads without colour too.
std::string shade(double level)
{
    return fmt::format("hsl(215,70%,{:.0f}%)", 92 - 68 * level);
}

} // namespace

Html sketchPlot(const Sketch& sketch)
{
    std::array<double, Sketch::bins> heights{};
    for (std::size_t bin = 0; bin < Sketch::bins; ++bin) {
        heights[bin] = sketch.height(bin);
    }
    return picture(96, 18, bars(heights, {0, 18, 96, 18}, "a"));
}

Html histogramPlot(std::span<const Histogram> histograms, std::string_view axisTitle)
{
    if (histograms.front().counts.empty()) {
        return {};
    }
    constexpr Frame frame{64, 130, 440, 120};
    std::uint64_t tallest = 1;
    for (const Histogram& histogram : histograms) {
        tallest = std::max(tallest, std::ranges::max(histogram.counts));
    }
    std::string content;
    for (const Histogram& histogram : histograms) {
        std::vector<double> heights;
        heights.reserve(histogram.counts.size());
        for (const std::uint64_t count : histogram.counts) {
            heights.push_back(std::log1p(static_cast<double>(count)) / std::log1p(static_cast<double>(tallest)));
        }
        content += bars(heights, frame, histograms.size() == 1 ? "a" : content.empty() ? "a thin" : "b thin");
    }
    const std::vector<double>& edges = histograms.front().edges;
    content += R"(<path class="axis" d="M64 10V130H504"/>)" + label(64, 145, "start", formatNumber(edges.front())) +
               label(504, 145, "end", formatNumber(edges.back())) + label(284, 145, "middle", axisTitle) +
               label(58, 18, "end", formatCount(tallest)) + label(50, 80, "middle", "count (log)", -90);
    return picture(520, 152, content);
}

Html curvesPlot(std::vector<Curve> curves, std::string_view axisTitle)
{
    double first = HUGE_VAL;
    double last = -HUGE_VAL;
    for (Curve& curve : curves) {
        std::erase_if(curve.points, [](const auto& point) { return !std::isfinite(point.second); });
        for (const auto& [x, y] : curve.points) {
            first = std::min(first, x);
            last = std::max(last, x);
        }
    }
    std::erase_if(curves, [](const Curve& curve) { return curve.points.empty(); });
    if (last <= first) {
        return {};
    }
    Frame frame{80, 0, 800, 80};
    std::string content;
    for (const Curve& curve : curves) {
        frame.bottom += frame.height + 36;
        const double top = frame.bottom - frame.height;
        const auto [low, high] = std::ranges::minmax(curve.points | std::views::values);
        std::string path;
        for (const auto& [x, y] : curve.points) {
            path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L',
                                frame.left + frame.width * (x - first) / (last - first),
                                frame.bottom - frame.height * (high > low ? (y - low) / (high - low) : 0.5));
        }
        content += fmt::format(
            R"(<path class="axis" d="M{} {}V{}h{}"/><path d="{}" fill="none" stroke="#2f74d6" stroke-width="1.5"/>)",
            frame.left, top, frame.bottom, frame.width, path);
        content += label(frame.left, top - 8, "start", curve.name) +
                   label(frame.left - 6, top + 8, "end", formatNumber(high, 3)) +
                   label(frame.left - 6, frame.bottom, "end", formatNumber(low, 3));
    }
    const double foot = frame.bottom + 16;
    content += label(frame.left, foot, "start", formatExact(first)) +
               label(frame.left + frame.width, foot, "end", formatExact(last)) +
               label(frame.left + frame.width / 2, foot, "middle", axisTitle);
    return picture(900, foot + 6, content);
}

Html layerMapPlot(std::span<const std::string_view> keys, std::span<const double> figures, std::string_view figureName)
{
    const std::vector<LayerStack> stacks = layerStacksOf(keys);
    constexpr std::size_t mostCells = 10'000;
    if (stacks.empty() || stacks.front().cells.size() > mostCells) {
        return {};
    }
    const LayerStack& stack = stacks.front();
    std::vector<double> cells;
    double low = INFINITY;
    double high = 0;
    for (const std::vector<std::uint32_t>& members : stack.cells) {
        double& cell = cells.emplace_back(NAN);
        std::ranges::for_each(members, [&](std::uint32_t member) { cell = std::fmax(cell, figures[member]); });
        if (cell > 0 && std::isfinite(cell)) {
            low = std::min(low, cell);
            high = std::max(high, cell);
        }
    }
    constexpr double left = 290;
    constexpr double pitch = 20;
    const double width = std::min(26.0, 840.0 / static_cast<double>(stack.layers.size()));
    std::string content = label(left - 8, 14, "end", stack.prefix);
    const std::vector<std::size_t> order = dataFlowOrderOf(stack.roles);
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::size_t layer = i / stack.roles.size();
        const std::size_t role = i % stack.roles.size();
        const double x = left + width * static_cast<double>(layer);
        const double y = pitch * static_cast<double>(std::ranges::find(order, role) - order.begin() + 1);
        content += layer == 0 ? label(left - 8, y + 14, "end", stack.roles[role]) : "";
        if (role == 0 && layer % static_cast<std::size_t>(std::ceil(22 / width)) == 0) {
            content += label(x + width / 2, 14, "middle", std::to_string(stack.layers[layer]));
        }
        if (!std::isnan(cells[i])) {
            const double level = high > low ? 0.15 + 0.85 * std::log(cells[i] / low) / std::log(high / low) : 1;
            content +=
                fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{}</title></rect>)",
                            x, y, width * 0.94, pitch - 1, shade(cells[i] > 0 ? std::min(level, 1.0) : 0),
                            text(fmt::format("{}: {}", keys[stack.cells[i].front()], formatNumber(cells[i]))).markup);
        }
    }
    const double bottom = pitch * static_cast<double>(stack.roles.size() + 2);
    content += label(left, bottom - 4, "start",
                     high > 0 ? fmt::format("{}, from {} (light) to {} (dark) on a log scale", figureName,
                                            formatNumber(low), formatNumber(high))
                              : fmt::format("{} is 0 throughout", figureName));
    return picture(1140, bottom, content);
}

} // namespace wscope::report
