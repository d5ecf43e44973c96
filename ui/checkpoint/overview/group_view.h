#pragma once

#include "ui/checkpoint/overview/group_tabs.h"

#include <QWidget>

class QLabel;

namespace wscope::ui {

class Document;
class TensorTable;

/// What stands beside the tree when the whole checkpoint, a group or several rows are selected.
class GroupView : public QWidget {
    Q_OBJECT

public:
    explicit GroupView(Document& document);

    void setScope(const Scope& scope, const Totals& totals);
    ViewTabs& tabs() const { return *m_tabs; }
    Document& document() const { return m_document; }
    TensorTable& table() const;

signals:
    void keysPicked(const std::vector<std::string>& keys);
    void findingPicked(const wscope::Finding& finding);

private:
    void showTitle(const Scope& scope, const Totals& totals);

    Document& m_document;
    QLabel* m_title;
    QLabel* m_subtitle;
    TabTable<ShownGroup, GroupView>* m_tabs;
};

} // namespace wscope::ui
