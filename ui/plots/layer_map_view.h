#pragma once

#include "core/analysis/maps/layer_map.h"
#include "ui/plots/grid_map.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QComboBox;

namespace wscope::ui {

/// With colours that fit its values.
Grid gridOf(const LayerGrid& layers, const QString& quantity);

/// Layers down and roles across, coloured by a chosen metric. A cell with several experts shows the largest.
class LayerMapView : public LazyView {
    Q_OBJECT

public:
    /// Asks the service for the map. It runs in a job.
    using Mapper = std::function<LayerMap(const LayerMapRequest&)>;

    explicit LayerMapView(const std::vector<std::string_view>& metrics);

    /// With `sameSubject`, only the numbers have moved on.
    void setMapper(Mapper mapper, bool sameSubject);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    Mapper m_mapper;
    std::vector<std::string> m_stacks;
    std::string m_chosenStack; // empty until the user picks one
    QComboBox* m_metric;
    QComboBox* m_stack;
    QCheckBox* m_byRole;
    GridMap* m_map;
};

} // namespace wscope::ui
