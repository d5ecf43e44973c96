#pragma once

#include "ui/compare/changes_tabs.h"

class QLabel;

namespace wscope::ui {

class MetricStrip;

/// A group of a comparison, or all of it: the change in sum and by layer, how the keys were matched, and the
/// metadata that differs.
class ChangesView : public QWidget {
    Q_OBJECT

public:
    explicit ChangesView(QWidget* parent = nullptr);

    void setGroup(const ComparisonTree& tree, KeyTree::NodeId node);
    /// Asks to go to the pair at this position among the group's.
    void pickEntry(int position);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    void keyPicked(const std::string& key);

private:
    KeyTreePtr m_tree;
    KeyTree::NodeId m_node = KeyTree::root;
    QLabel* m_title;
    QLabel* m_notes;
    MetricStrip* m_metrics;
    TabTable<ShownChanges, ChangesView>* m_tabs;
};

} // namespace wscope::ui
