#pragma once

#include "ui/compare/comparison_tree_model.h"

#include <QWidget>
#include <set>

class QMenu;

namespace wscope::ui {

class Banner;
class FilterBox;
class KeyTreeView;

/// The aligned tree of a comparison, with its filter. Keys without a match come first.
class PairBrowser : public QWidget {
    Q_OBJECT

public:
    explicit PairBrowser(ComparisonSession& session);

    const ComparisonTree& content() const { return m_model->content(); }
    KeyTree::NodeId selectedNode() const;
    void selectKey(const std::string& key);
    /// `step` is 1 or -1. It goes round from the end to the start.
    void goToDifference(int step);
    /// None shows every status.
    void showOnly(std::set<Status> statuses);
    void focusFilter();

signals:
    /// Another row, or new metrics for the same one.
    void selectionChanged();
    void menuOpening(QMenu& menu);

private:
    void rebuild(bool sameRows);
    void followState();

    ComparisonSession& m_session;
    ComparisonTreeModel* m_model;
    KeyTreeView* m_tree;
    FilterBox* m_filter;
    Banner* m_notice;
    std::set<Status> m_statuses;
    std::string m_wantedKey;
    Task m_build;
};

} // namespace wscope::ui
