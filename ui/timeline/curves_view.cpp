#include "ui/timeline/curves_view.h"

#include "ui/base/text.h"
#include "ui/plots/line_plot.h"
#include "ui/widgets/basics.h"

#include <QVBoxLayout>

namespace wscope::ui {
namespace {

struct LogPlot {
    const char* title;
    const char* curve;
    const char* evaluation; // the same quantity on held-out data
    LinePlot::Scale scale;
};

constexpr auto logPlots = std::to_array<LogPlot>({
    {"Loss", "loss", "eval_loss", LinePlot::Scale::Fitting},
    {"Learning rate", "learning_rate", "", LinePlot::Scale::Linear},
    {"Gradient norm", "grad_norm", "", LinePlot::Scale::Fitting},
});

LinePlot::Line lineOf(const QString& name, std::span<const LogPoint> logged)
{
    LinePlot::Line line{name};
    line.points.reserve(logged.size());
    for (const LogPoint& point : logged) {
        line.points.push_back(
            {.step = static_cast<double>(point.step), .value = point.value, .faulty = !std::isfinite(point.value)});
    }
    return line;
}

std::vector<LinePlot::Line> linesOf(std::span<const NamedCurves> runs, const LogPlot& plot)
{
    std::vector<LinePlot::Line> lines;
    for (const NamedCurves& run : runs) {
        lines.push_back(lineOf(run.name, run.curves.logs->curve(plot.curve)));
    }
    for (const NamedCurves& run : runs) {
        if (const auto logged = run.curves.logs->curve(plot.evaluation); !logged.empty()) {
            lines.push_back(lineOf(runs.size() > 1 ? run.name + ", evaluation" : "evaluation", logged));
        }
    }
    return lines;
}

std::vector<LinePlot::Line> linesOf(std::span<const NamedCurves> runs, std::size_t metric)
{
    std::vector<LinePlot::Line> lines;
    for (const NamedCurves& run : runs) {
        LinePlot::Line& line = lines.emplace_back(LinePlot::Line{run.name});
        for (const RunCurves::Step& step : run.curves.steps) {
            line.points.push_back({step.position, oneLine(step.label), step.metrics[metric], step.isFaulty});
        }
    }
    return lines;
}

} // namespace

CurvesView::CurvesView()
{
    std::vector<LinePlot*> all;
    for (const LogPlot& plot : logPlots) {
        m_logs.push_back(all.emplace_back(new LinePlot(plot.title)));
        m_logs.back()->setScale(plot.scale);
    }
    for (const QString& metric : toQtList(service::runMetrics())) {
        m_metrics.push_back(all.emplace_back(new LinePlot(metric)));
    }
    auto* content = new QWidget;
    makeSurface(content);
    QVBoxLayout* layout = column(content, {0, 4, 4, 0});
    for (LinePlot* plot : all) {
        layout->addWidget(plot, 1);
        plot->setMinimumHeight(6 * fontMetrics().height());
        plot->stackWith(all);
    }
    setWidget(content);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    setRuns({}, {});
}

void CurvesView::setRuns(std::span<const NamedCurves> runs, const QString& subject)
{
    const bool isByStep = !runs.empty() && runs.front().curves.isByStepNumber;
    const QString axis = isByStep ? "step" : "checkpoint";
    LinePlot::Marks marks;
    if (!runs.empty()) {
        marks.warnings = runs.front().curves.eventSpans;
        std::ranges::transform(runs.front().curves.steps, std::back_inserter(marks.ticks), &RunCurves::Step::position);
    }
    for (std::size_t i = 0; i < m_logs.size(); ++i) {
        // Logs go by step, so they have no place beside checkpoints that are only counted.
        std::vector<LinePlot::Line> lines = linesOf(isByStep ? runs : runs.first(0), logPlots[i]);
        m_logs[i]->setVisible(
            std::ranges::any_of(lines, [](const LinePlot::Line& line) { return !line.points.empty(); }));
        m_logs[i]->setLines(std::move(lines), axis, marks);
    }
    for (std::size_t metric = 0; metric < m_metrics.size(); ++metric) {
        m_metrics[metric]->setFigureName(m_metrics[metric]->accessibleName() + " of " + subject);
        m_metrics[metric]->setLines(linesOf(runs, metric), axis, marks);
    }
}

} // namespace wscope::ui
