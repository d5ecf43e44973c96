#include "ui/timeline/timeline_view.h"

#include "ui/base/text.h"
#include "ui/plots/layer_map_view.h"
#include "ui/plots/ridge_plot.h"
#include "ui/timeline/curves_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

enum TabPosition { CurvesTab, HistogramsTab, LayersTab };

} // namespace

TimelineView::TimelineView(QString runName, QWidget* action)
    : m_name(std::move(runName)), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)),
      m_tabs(new ViewTabs), m_curves(new CurvesView), m_ridges(new RidgePlot),
      m_metric(comboBox("Metric", toQtList(service::runMetrics()))), m_layers(new GridMap)
{
    auto* layers = new QWidget;
    QVBoxLayout* stacked = column(layers, {16, 8, 8, 4}, 4);
    stacked->addLayout(row({m_metric, plainLabel("A click opens that layer at that step.", Tone::Muted), nullptr}));
    stacked->addWidget(m_layers, 1);
    m_layers->setFileStem("layers-by-steps");
    m_tabs->insertTab(CurvesTab, m_curves, "Curves");
    m_tabs->insertTab(HistogramsTab, m_ridges, "Histograms");
    m_tabs->insertTab(LayersTab, layers, "Layers by steps");

    QHBoxLayout* top = row({}, {0, 0, 12, 0});
    top->addLayout(titleBlock(m_title, m_subtitle), 1);
    top->addWidget(action);
    body().addLayout(top);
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

void TimelineView::setOtherRun(TimelinePtr timeline, const QString& name)
{
    m_other = std::move(timeline);
    m_otherName = name;
    invalidate();
}

void TimelineView::refresh()
{
    if (!m_timeline) {
        return;
    }
    load(
        "Summing up",
        [runs = std::array{std::pair(m_name, m_timeline), std::pair(m_otherName, m_other)}, key = m_key,
         metric = m_metric->currentIndex(), quantity = m_metric->currentText()](const Job& job) {
            std::vector<NamedCurves> curves;
            for (const auto& [name, timeline] : runs) {
                if (timeline) {
                    curves.push_back({name, service::curves(timeline, key)});
                }
            }
            return std::pair(std::move(curves),
                             gridOf(service::layersBySteps(*runs.front().second, key, metric, job), quantity));
        },
        [this](std::pair<std::vector<NamedCurves>, Grid> found) {
            m_curves->setRuns(found.first, m_key.empty() ? "the weights" : oneLine(m_key));
            showRidges(found.first.front().curves);
            m_layers->setGrid(std::move(found.second), "There are no repeated layers in this group.");
        });
}

void TimelineView::clearContent()
{
    m_curves->setRuns({}, {});
    m_ridges->setRidges({});
    m_layers->setGrid({});
}

void TimelineView::showRidges(const RunCurves& curves)
{
    std::vector<RidgePlot::Ridge> ridges;
    ridges.reserve(curves.steps.size());
    for (const RunCurves::Step& step : curves.steps) {
        ridges.push_back({oneLine(step.label), step.stats});
    }
    m_ridges->setRidges(std::move(ridges));
}

} // namespace wscope::ui
