#pragma once

#include "ui/keys/checkpoint_tree_model.h"
#include "ui/keys/scope.h"

#include <QWidget>

class QLabel;

namespace wscope::ui {

class Document;
class FilesView;
class HistogramView;
class MetadataView;
class OverviewView;
class TensorTable;
class ViewTabs;

/// What stands beside the tree when the whole checkpoint, a group or several rows are selected.
class GroupView : public QWidget {
    Q_OBJECT

public:
    explicit GroupView(Document& document);

    void setScope(const Scope& scope, const Totals& totals);
    ViewTabs& tabs() const { return *m_tabs; }
    TensorTable& table() const { return *m_table; }

signals:
    void keysPicked(const std::vector<std::string>& keys);
    void findingPicked(const wscope::Finding& finding);

private:
    void showTitle(const Scope& scope, const Totals& totals);

    QLabel* m_title;
    QLabel* m_subtitle;
    ViewTabs* m_tabs;
    OverviewView* m_overview;
    HistogramView* m_histograms;
    TensorTable* m_table;
    MetadataView* m_metadata;
    FilesView* m_files;
};

} // namespace wscope::ui
