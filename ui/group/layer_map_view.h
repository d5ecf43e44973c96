#pragma once

#include "ui/plots/grid_map.h"
#include "ui/views/lazy_view.h"

class QCheckBox;
class QComboBox;

namespace wscope::ui {

/// Layers down and roles across, coloured by a chosen figure. A cell with several experts shows the largest.
class LayerMapView : public LazyView {
    Q_OBJECT

public:
    struct Entry {
        std::string_view key;
        std::optional<double> figure; // NaN marks a tensor that holds one
    };
    /// Runs in a job, given a position among the figures. It keeps the text of its keys alive.
    using Entries = std::function<std::vector<Entry>(int figure)>;

    explicit LayerMapView(const QStringList& figures);

    /// With `sameSubject`, only the figures have moved on.
    void setEntries(Entries entries, bool sameSubject);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    Entries m_entries;
    QString m_chosenStack; // empty until the user picks one
    QComboBox* m_figure;
    QComboBox* m_stack;
    QCheckBox* m_byRole;
    GridMap* m_map;
};

} // namespace wscope::ui
