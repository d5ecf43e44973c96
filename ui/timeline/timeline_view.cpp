#include "ui/timeline/timeline_view.h"

#include "ui/base/text.h"
#include "ui/plots/layer_map_view.h"
#include "ui/plots/line_plot.h"
#include "ui/plots/ridge_plot.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

enum TabPosition { CurvesTab, HistogramsTab, LayersTab };

} // namespace

TimelineView::TimelineView(QWidget* parent)
    : LazyView(parent), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)),
      m_tabs(new ViewTabs), m_ridges(new RidgePlot), m_metric(comboBox("Metric", toQtList(service::runMetrics()))),
      m_layers(new GridMap)
{
    auto* curves = new QWidget;
    auto* quarters = new QGridLayout(curves);
    for (int metric = 0; metric < m_metric->count(); ++metric) {
        quarters->addWidget(m_curves.emplace_back(new LinePlot(m_metric->itemText(metric))), metric / 2, metric % 2);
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
        [timeline = m_timeline, key = m_key, metric = m_metric->currentIndex(),
         name = m_metric->currentText()](const Job& job) {
            return std::pair(service::curves(*timeline, key),
                             gridOf(service::layersBySteps(*timeline, key, metric, job), name));
        },
        [this](std::pair<RunCurves, Grid> found) {
            showCurves(found.first);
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

void TimelineView::showCurves(const RunCurves& curves)
{
    for (std::size_t metric = 0; metric < m_curves.size(); ++metric) {
        std::vector<LinePlot::Point> points;
        points.reserve(curves.steps.size());
        for (const RunCurves::Step& step : curves.steps) {
            points.push_back({step.position, oneLine(step.label), step.metrics[metric], step.isFaulty});
        }
        m_curves[metric]->setPoints(std::move(points), curves.isByStepNumber ? "step" : "checkpoint");
    }
    std::vector<RidgePlot::Ridge> ridges;
    ridges.reserve(curves.steps.size());
    for (const RunCurves::Step& step : curves.steps) {
        ridges.push_back({oneLine(step.label), step.stats});
    }
    m_ridges->setRidges(std::move(ridges));
}

} // namespace wscope::ui
