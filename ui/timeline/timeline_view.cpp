#include "ui/timeline/timeline_view.h"

#include "core/conventions/roles.h"
#include "ui/base/text.h"
#include "ui/plots/grid_map.h"
#include "ui/plots/line_plot.h"
#include "ui/plots/ridge_plot.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

enum Metric { Change, Norm, Std, LargestMagnitude };
enum Tab { CurvesTab, HistogramsTab, LayersTab };
const QStringList metricNames = {"Relative change", "L2 norm", "Std", "Largest magnitude"};

std::optional<double> metricOf(const TimelinePoint& point, int metric)
{
    if (metric == Change) {
        return point.change ? std::optional(point.change->relativeL2()) : std::nullopt;
    }
    if (!point.stats) {
        return std::nullopt;
    }
    return metric == Norm ? point.stats->l2 : metric == Std ? point.stats->std : point.stats->largestMagnitude();
}

bool isFaulty(const TimelinePoint& point)
{
    return point.stats && point.stats->finite() < point.stats->count;
}

Grid layersBySteps(const Timeline& timeline, const std::string& group, int metric, const Job& job)
{
    std::vector<std::string_view> keys;
    std::ranges::copy_if(timeline.keys, std::back_inserter(keys),
                         [&](std::string_view key) { return isUnder(key, group); });
    const std::vector<LayerStack> stacks = layerStacksOf(keys);
    Grid grid{.quantity = metricNames[metric], .rowTitle = "layer"};
    if (stacks.empty()) {
        return grid;
    }
    for (const TimelineStep& step : timeline.steps) {
        grid.columns << oneLine(step.checkpoint.label);
    }
    for (const std::uint64_t layer : stacks.front().layers) {
        job.throwIfStopped();
        const std::string key = joinKey(stacks.front().prefix, std::to_string(layer));
        grid.rows << QString::number(layer);
        for (const TimelinePoint& point : timeline.seriesOf(key)) {
            const double fault = isFaulty(point) && point.stats->nan > 0 ? NAN : INFINITY;
            grid.cells.push_back({isFaulty(point) ? fault : metricOf(point, metric), key});
        }
    }
    grid.fitColours();
    return grid;
}

} // namespace

TimelineView::TimelineView(QWidget* parent)
    : LazyView(parent), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)),
      m_tabs(new ViewTabs), m_ridges(new RidgePlot), m_metric(comboBox("Metric", metricNames)), m_layers(new GridMap)
{
    auto* curves = new QWidget;
    auto* quarters = new QGridLayout(curves);
    for (int metric = 0; metric < metricNames.size(); ++metric) {
        quarters->addWidget(m_curves.emplace_back(new LinePlot(metricNames[metric])), metric / 2, metric % 2);
    }
    auto* layers = new QWidget;
    QVBoxLayout* stacked = column(layers, {16, 8, 8, 4}, 4);
    stacked->addLayout(row({m_metric, plainLabel("A click opens that layer at that step.", Tone::Muted), nullptr}));
    stacked->addWidget(m_layers, 1);
    m_layers->setFileStem("layers-by-steps");
    m_tabs->insertTab(CurvesTab, curves, "Curves");
    m_tabs->insertTab(HistogramsTab, m_ridges, "Histograms");
    m_tabs->insertTab(LayersTab, layers, "Layers by steps");

    body().addLayout(titleBlock(m_title, m_subtitle));
    body().addWidget(m_tabs, 1);

    connect(m_metric, &QComboBox::currentIndexChanged, this, &TimelineView::invalidate);
    connect(m_layers, &GridMap::cellPicked, this,
            [this](int row, int column) { emit layerPicked(m_layers->grid().at(row, column).key, column); });
}

void TimelineView::setSubject(TimelinePtr timeline, std::string key, bool isTensor)
{
    m_timeline = std::move(timeline);
    m_key = std::move(key);
    m_title->setText(m_key.empty() ? "Whole checkpoint" : oneLine(m_key));
    m_subtitle->setText("Over " + countText(m_timeline->steps.size(), "checkpoint") +
                        ". The change is the L2 distance from the one before, over that one's norm.");

    m_tabs->setAvailable(m_tabs->widget(LayersTab), !isTensor);
    invalidate();
}

void TimelineView::refresh()
{
    if (!m_timeline) {
        return;
    }
    load(
        "Summing up",
        [timeline = m_timeline, key = m_key, metric = m_metric->currentIndex()](const Job& job) {
            return std::pair(timeline->seriesOf(key), layersBySteps(*timeline, key, metric, job));
        },
        [this](std::pair<std::vector<TimelinePoint>, Grid> found) {
            showSeries(found.first);
            m_layers->setGrid(std::move(found.second), "There are no repeated layers in this group.");
        });
}

void TimelineView::clearContent()
{
    for (LinePlot* curve : m_curves) {
        curve->setPoints({}, {});
    }
    m_ridges->setRidges({});
    m_layers->setGrid({});
}

void TimelineView::showSeries(const std::vector<TimelinePoint>& series)
{
    const std::vector<TimelineStep>& steps = m_timeline->steps;
    // Where the count starts afresh in each epoch, a line over it would run backwards.
    const auto numberOf = [](const TimelineStep& step) { return step.checkpoint.step; };
    const bool numbered = std::ranges::all_of(steps, &std::optional<std::int64_t>::has_value, numberOf) &&
                          std::ranges::is_sorted(steps, {}, numberOf);
    for (int metric = 0; metric < metricNames.size(); ++metric) {
        std::vector<LinePlot::Point> points;
        points.reserve(series.size());
        for (std::size_t step = 0; step < series.size(); ++step) {
            points.push_back(
                {numbered ? static_cast<double>(*steps[step].checkpoint.step) : static_cast<double>(step + 1),
                 oneLine(steps[step].checkpoint.label), metricOf(series[step], metric), isFaulty(series[step])});
        }
        m_curves[metric]->setPoints(std::move(points), numbered ? "step" : "checkpoint");
    }
    std::vector<RidgePlot::Ridge> ridges;
    ridges.reserve(series.size());
    for (std::size_t step = 0; step < series.size(); ++step) {
        ridges.push_back({oneLine(steps[step].checkpoint.label), series[step].stats});
    }
    m_ridges->setRidges(std::move(ridges));
}

} // namespace wscope::ui
