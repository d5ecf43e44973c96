#pragma once

#include "core/service/runs.h"
#include "ui/widgets/lazy_view.h"

class QComboBox;
class QLabel;

namespace wscope::ui {

class GridMap;
class LinePlot;
class RidgePlot;
class ViewTabs;

/// A tensor or group over the steps of a run: its curves, its histograms, and its layers by steps.
class TimelineView : public LazyView {
    Q_OBJECT

public:
    explicit TimelineView(QWidget* parent = nullptr);

    void setSubject(TimelinePtr timeline, std::string key, bool isTensor);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    /// A layer's key at a position among the steps.
    void layerPicked(const std::string& key, std::size_t step);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showCurves(const RunCurves& curves);

    TimelinePtr m_timeline;
    std::string m_key;
    QLabel* m_title;
    QLabel* m_subtitle;
    ViewTabs* m_tabs;
    std::vector<LinePlot*> m_curves;
    RidgePlot* m_ridges;
    QComboBox* m_metric;
    GridMap* m_layers;
};

} // namespace wscope::ui
