#pragma once

#include "ui/compare/comparison_session.h"

class QLabel;

namespace wscope::ui {

class Banner;
class MetricStrip;
class HeatMapView;
class HistogramView;
class Loader;
class ValuesView;
class ViewTabs;

/// One pair of tensors: how much they differ, why if that is known, and both of them beside their difference.
class PairView : public QWidget {
    Q_OBJECT

public:
    explicit PairView(QWidget* parent = nullptr);

    void setPair(const ComparisonState& state, std::uint32_t pair);
    ViewTabs& tabs() const { return *m_tabs; }

private:
    void showResult(const PairResult& result);
    void showSources(const SourcePtr& left, const SourcePtr& right);

    std::pair<int, std::uint32_t> m_shown; // the generation and the pair
    SourcePtr m_left;
    SourcePtr m_right;
    QLabel* m_title;
    QLabel* m_subtitle;
    MetricStrip* m_metrics;
    Banner* m_explanation;
    Loader* m_loader;
    ViewTabs* m_tabs;
    HistogramView* m_both;
    HistogramView* m_differences;
    HeatMapView* m_heatMaps;
    ValuesView* m_values;
};

} // namespace wscope::ui
