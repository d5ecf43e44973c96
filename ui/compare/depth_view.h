#pragma once

#include "ui/plots/layer_map_view.h"

namespace wscope::ui {

class LinePlot;

/// The change against depth, as one line for each role.
class DepthView : public LazyView {
    Q_OBJECT

public:
    DepthView();

    /// With `sameSubject`, only the numbers have moved on.
    void setMapper(LayerMapView::Mapper mapper, bool sameSubject);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showMap(const LayerMap& map);

    LayerMapView::Mapper m_mapper;
    QLabel* m_note;
    LinePlot* m_plot;
};

} // namespace wscope::ui
