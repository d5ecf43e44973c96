#pragma once

#include "core/analysis/maps/layer_map.h"
#include "ui/plots/grid_map.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QComboBox;

namespace wscope::ui {

/// With colours that fit its values.
Grid gridOf(const LayerGrid& layers, const QString& quantity);

/// Layers down and roles, heads or experts across, coloured by a chosen metric.
class LayerMapView : public LazyView {
    Q_OBJECT

public:
    /// Asks the service for the map. It runs in a job.
    using Mapper = std::function<LayerMap(const LayerMapRequest&, const Job&)>;

    explicit LayerMapView(const std::vector<std::string_view>& metrics);

    /// With `sameSubject`, only the numbers have moved on.
    void setMapper(Mapper mapper, bool sameSubject);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void offerColumns(const LayerMap& map);

    Mapper m_mapper;
    std::vector<std::string> m_partRoles; // by item of m_columns
    std::string m_chosenParts;            // empty for the roles
    std::vector<std::string> m_stacks;
    std::string m_chosenStack; // empty until the user picks one
    QComboBox* m_metric;
    QComboBox* m_stack;
    QComboBox* m_columns;
    QCheckBox* m_byRole;
    GridMap* m_map;
};

} // namespace wscope::ui
