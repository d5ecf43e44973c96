#pragma once

#include "ui/base/task.h"
#include "ui/keys/scope.h"

#include <QWidget>

class QMenu;

namespace wscope::ui {

class Banner;
class CheckpointTreeModel;
class Document;
class FilterBox;
class KeyTreeView;
struct Totals;

/// The filter and the tree of a document. Every change builds a new tree in a job.
class KeyBrowser : public QWidget {
    Q_OBJECT

public:
    explicit KeyBrowser(Document& document);

    /// Its tree is null until the first one has been built.
    Scope scope() const;
    Totals selectedTotals() const;
    /// Lets the user type over the selected row's key.
    void renameInPlace();
    /// Lifts the filter if it hides them.
    void selectKeys(const std::vector<std::string>& keys);
    void focusFilter();
    void setFolded(bool folded);
    bool isFolded() const;

signals:
    void scopeChanged();
    void menuOpening(QMenu& menu);

private:
    void rebuild();
    void refreshMarks();
    void showMatches(bool filtered);

    Document& m_document;
    CheckpointTreeModel* m_model;
    KeyTreeView* m_tree;
    FilterBox* m_filter;
    QAction* m_fold;
    Banner* m_notice;
    Task m_build;
    Task m_marks;
    bool m_followsStats = false;
    bool m_outdated = false; // statistics or findings came while a tree was being built
    std::vector<std::string> m_wantedKeys;
};

} // namespace wscope::ui
