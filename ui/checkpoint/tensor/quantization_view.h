#pragma once

#include "core/analysis/statistics/code_usage.h"
#include "ui/widgets/lazy_view.h"

namespace wscope::ui {

class CodePlot;
class HeatMapView;
class MetricStrip;

/// How a quantized weight uses its codes, and a map of its scales.
class QuantizationView : public LazyView {
    Q_OBJECT

public:
    explicit QuantizationView(QWidget* parent = nullptr);

    /// Any other tensor clears the view.
    void setTensor(const Tensor& tensor);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showUsage(CodeUsage usage);

    std::optional<Tensor> m_weight;
    MetricStrip* m_metrics;
    CodePlot* m_codes;
    HeatMapView* m_scales;
};

} // namespace wscope::ui
