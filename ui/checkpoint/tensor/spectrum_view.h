#pragma once

#include "core/analysis/spectra/spectrum.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QLabel;

namespace wscope::ui {

class LinePlot;
class MetricStrip;

/// The singular values of series of one shape, overlaid, with a verdict on the rank of the last.
class SpectrumView : public LazyView {
    Q_OBJECT

public:
    /// `subject` names the last series in a sentence: "the change".
    explicit SpectrumView(std::string subject);

    /// Series with fewer than two axes clear the view.
    void setSeries(std::vector<Series> series, const QString& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showSpectra(const std::vector<Spectrum>& spectra);

    std::string m_subject;
    std::vector<Series> m_series;
    QLabel* m_verdict;
    MetricStrip* m_metrics;
    QCheckBox* m_all;
    QCheckBox* m_logarithmic;
    LinePlot* m_plot;
};

} // namespace wscope::ui
