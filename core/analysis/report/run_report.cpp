#include "core/analysis/report/plots.h"
#include "core/analysis/report/report.h"
#include "core/analysis/timeline/timeline.h"
#include "core/base/numbers.h"

namespace wscope {
namespace {

using namespace report;

void addCurves(Page& page, const Timeline& timeline, const std::vector<TimelinePoint>& whole)
{
    std::vector<Curve> curves;
    for (const char* name : {"loss", "eval_loss", "learning_rate", "grad_norm"}) {
        Curve& curve = curves.emplace_back(Curve{name});
        for (const LogPoint& point : timeline.logs.curve(name)) {
            curve.points.emplace_back(static_cast<double>(point.step), point.value);
        }
    }
    Curve change{"relative change of the weights"};
    Curve norm{"L2 norm of the weights"};
    for (std::size_t i = 0; i < whole.size(); ++i) {
        const std::optional<std::int64_t> step = timeline.steps[i].checkpoint.step;
        if (step && whole[i].change) {
            change.points.emplace_back(static_cast<double>(*step), whole[i].change->relativeL2());
        }
        if (step && whole[i].stats) {
            norm.points.emplace_back(static_cast<double>(*step), whole[i].stats->l2);
        }
    }
    curves.insert(curves.end(), {change, norm});
    if (const Html plot = curvesPlot(curves, "step"); !plot.markup.empty()) {
        page.heading("Curves");
        page.add(plot);
    }
}

} // namespace

std::string runReport(const Timeline& timeline, std::string_view name)
{
    Page page(name, "A run of " + countOf(timeline.steps.size(), "checkpoint"));
    page.paragraph(timeline.summary(), "lead");
    if (!timeline.events.empty()) {
        page.heading("Events");
    }
    for (const RunEvent& event : timeline.events) {
        page.paragraph(event.message);
    }
    const std::vector<TimelinePoint> whole = timeline.seriesOf({});
    addCurves(page, timeline, whole);
    std::vector<std::vector<Html>> rows;
    for (std::size_t i = 0; i < std::min(whole.size(), Page::mostRows); ++i) {
        const TimelineStep& step = timeline.steps[i];
        rows.push_back({text(step.checkpoint.label),
                        text(step.errors.empty() ? step.failure : step.errors.front().message),
                        text(whole[i].stats ? formatNumber(whole[i].stats->l2) : "–"),
                        text(whole[i].change ? formatNumber(whole[i].change->relativeL2()) : "–")});
    }
    page.heading("Checkpoints");
    page.table(std::to_array<std::string_view>({"Checkpoint", "First error", "L2 norm", "Relative change"}), 2, rows,
               whole.size());
    return page.finish();
}

} // namespace wscope
