#pragma once

#include "ui/plots/grid_map.h"
#include "ui/widgets/lazy_view.h"

class QCheckBox;
class QComboBox;

namespace wscope::ui {

/// Layers down and roles across, coloured by a chosen metric. A cell with several experts shows the largest.
class LayerMapView : public LazyView {
    Q_OBJECT

public:
    struct Entry {
        std::string_view key;
        std::optional<double> metric; // NaN marks a tensor that holds one
    };
    /// Runs in a job, given a position among the metrics. It keeps the text of its keys alive.
    using Entries = std::function<std::vector<Entry>(int metric)>;

    explicit LayerMapView(const QStringList& metrics);

    /// With `sameSubject`, only the metrics have moved on.
    void setEntries(Entries entries, bool sameSubject);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    Entries m_entries;
    QString m_chosenStack; // empty until the user picks one
    QComboBox* m_metric;
    QComboBox* m_stack;
    QCheckBox* m_byRole;
    GridMap* m_map;
};

} // namespace wscope::ui
