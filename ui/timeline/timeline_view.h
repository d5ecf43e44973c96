#pragma once

#include "core/service/runs.h"
#include "ui/widgets/lazy_view.h"

class QComboBox;
class QLabel;

namespace wscope::ui {

class CurvesView;
class GridMap;
class RidgePlot;
class ViewTabs;

/// A tensor or group over the steps of a run: its curves, its histograms, and its layers by steps.
class TimelineView : public LazyView {
    Q_OBJECT

public:
    /// `action` stands beside the title.
    TimelineView(QString runName, QWidget* action);

    void setSubject(TimelinePtr timeline, std::string key, bool isTensor);
    /// Overlays the curves of another run. A null timeline takes it away.
    void setOtherRun(TimelinePtr timeline, const QString& name);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    /// A layer's key at a position among the steps.
    void layerPicked(const std::string& key, std::size_t step);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showRidges(const RunCurves& curves);

    QString m_name;
    TimelinePtr m_timeline;
    QString m_otherName;
    TimelinePtr m_other;
    std::string m_key;
    QLabel* m_title;
    QLabel* m_subtitle;
    ViewTabs* m_tabs;
    CurvesView* m_curves;
    RidgePlot* m_ridges;
    QComboBox* m_metric;
    GridMap* m_layers;
};

} // namespace wscope::ui
