#pragma once

#include "ui/document/page.h"
#include "ui/keys/scope.h"

class QMenu;
class QStackedWidget;

namespace wscope::ui {

class DocumentFiles;
class GroupView;
class KeyBrowser;
class TensorView;

/// One checkpoint: its tree on the left, and a view of what is selected on the right.
class CheckpointPage : public Page {
    Q_OBJECT

public:
    explicit CheckpointPage(const SnapshotPtr& opened);

    QString title() const override;
    std::string location() const override;
    QString status() const override;
    Document* document() const override { return m_document; }
    std::vector<std::string> command() const override;
    bool showsEdits() const override;
    void land(const Landing& landing) override;
    void focusFilter() override;
    void reload() override;
    bool hasReport() const override { return true; }
    void saveReport() override;
    bool mayClose() override;
    void discard() override;

    KeyBrowser& browser() const { return *m_browser; }
    DocumentFiles& files() const { return *m_files; }
    void goTo(const Finding& finding);
    void askToExport(bool onlySelection);
    void saveTable();
    void reviewChanges();
    /// As it now stands, edits included.
    Side asSide(const std::string& root = {}) const;

signals:
    /// Lets the window add its actions to the tree's context menu.
    void menuOpening(QMenu& menu);
    /// A finding was picked that leads to no tensor, so all that can be shown is its full text.
    void findingsWanted();

private:
    void showScope();
    void showWantedElement();
    void extendMenu(QMenu& menu);

    Document* m_document;
    DocumentFiles* m_files;
    KeyBrowser* m_browser;
    GroupView* m_group;
    TensorView* m_tensor;
    QStackedWidget* m_views;
    std::optional<Finding> m_wanted; // while the tree that holds its key is being built
};

} // namespace wscope::ui
