#pragma once

#include "core/conventions/part_layout.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QComboBox;

namespace wscope::ui {

class HeatMapPlot;
class PlanePicker;

/// Heat maps of series of one shape, side by side, which zoom together. The first two share a colour scale.
class HeatMapView : public LazyView {
    Q_OBJECT

public:
    /// One title for each map. A single map needs none.
    explicit HeatMapView(const QStringList& titles = {QString()});

    /// One for each map, or none. Lines mark the boundaries of heads.
    void setSeries(std::vector<Series> series, const std::optional<PartLayout>& parts = {});

signals:
    void elementPicked(std::uint64_t element);

protected:
    void refresh() override;
    void clearContent() override;
    void changeEvent(QEvent* event) override;

private:
    HeatMapPlot* addPlot(bool alone);
    void showWholeMatrix();

    std::vector<Series> m_series;
    std::optional<PartLayout> m_heads;
    std::vector<HeatMapPlot*> m_plots;
    PlanePicker* m_picker;
    QComboBox* m_mode;
    QCheckBox* m_logColours;
    QLabel* m_blockSize;
};

} // namespace wscope::ui
