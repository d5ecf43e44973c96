#pragma once

#include "core/kernels/dtype.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QLabel;

namespace wscope::ui {

class MetricStrip;
class HistogramPlot;

/// The histograms of one or several series, counted again for each zoom.
class HistogramView : public LazyView {
    Q_OBJECT

public:
    enum class Style {
        Full,  // with its controls and the quantiles
        Brief, // with the two log switches
        Bare,  // the plot alone
    };

    explicit HistogramView(Style style, QWidget* parent = nullptr);

    /// `quantity` titles the horizontal axis.
    void setSeries(std::vector<Series> series, const QString& quantity = "value");
    void setLogMagnitude(bool logarithmic);
    void setLogCounts(bool logarithmic);
    /// Shades what a cast to this dtype would lose.
    void markRangeOf(std::optional<DType> dtype);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void addControls();
    void showRange(std::optional<std::pair<double, double>> range);
    void loadQuantiles();

    Style m_style;
    std::vector<Series> m_series;
    HistogramPlot* m_plot;
    QCheckBox* m_logCounts;
    QCheckBox* m_logMagnitude;
    QLabel* m_leftOut;
    MetricStrip* m_quantiles;
    Task m_quantileTask;
};

} // namespace wscope::ui
