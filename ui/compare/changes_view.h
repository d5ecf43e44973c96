#pragma once

#include "ui/compare/comparison_tree_model.h"

class QLabel;

namespace wscope::ui {

class MetricStrip;
class LayerMapView;
class ListTableModel;
class ViewTabs;

/// A group of a comparison, or all of it: the change in sum and by layer, how the keys were matched, and the
/// metadata that differs.
class ChangesView : public QWidget {
    Q_OBJECT

public:
    explicit ChangesView(QWidget* parent = nullptr);

    void setGroup(const ComparisonTree& tree, KeyTree::NodeId node);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    void keyPicked(const std::string& key);

private:
    void listPairs(const ComparisonTree& tree, KeyTree::NodeId node);
    void listValues(const std::shared_ptr<const std::vector<ValueChange>>& changes);

    KeyTreePtr m_tree;
    KeyTree::NodeId m_node = KeyTree::root;
    QLabel* m_title;
    QLabel* m_notes;
    MetricStrip* m_metrics;
    ViewTabs* m_tabs;
    LayerMapView* m_layers;
    ListTableModel* m_pairs;
    ListTableModel* m_values;
};

} // namespace wscope::ui
