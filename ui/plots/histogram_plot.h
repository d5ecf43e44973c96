#pragma once

#include "core/analysis/statistics/histogram.h"
#include "ui/plots/plot.h"

namespace wscope::ui {

/// Histograms over the same edges, overlaid. A bin that holds anything at all is always tall enough to see.
class HistogramPlot : public Plot {
    Q_OBJECT

public:
    explicit HistogramPlot(QWidget* parent = nullptr);

    /// With `fit`, the view goes to cover them; without, it stays where the user put it.
    void setHistograms(QStringList names, std::vector<Histogram> histograms, bool fit);
    const std::vector<Histogram>& histograms() const { return m_histograms; }
    void setLogCounts(bool logarithmic);
    /// Shades the values that this dtype would lose.
    void setMarkedDType(std::optional<DType> dtype);
    void setQuantity(const QString& quantity) { m_quantity = quantity; }

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;
    void resetView() override { emit rangeWanted({}); }

signals:
    /// No range means all the values.
    void rangeWanted(std::optional<std::pair<double, double>> range);

protected:
    void draw() override;

private:
    bool isLogMagnitude() const { return !m_histograms.empty() && m_histograms.front().logMagnitude; }
    bool hasBins() const;
    void fitRange();
    void paintBars(QPainter& painter, std::size_t series) const;
    void paintLostRanges(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;

    QStringList m_names;
    std::vector<Histogram> m_histograms;
    QString m_quantity = "value";
    bool m_logCounts = false;
    bool m_isOffScale = false;
    std::optional<DType> m_marked;
};

} // namespace wscope::ui
