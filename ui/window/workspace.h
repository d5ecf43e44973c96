#pragma once

#include "ui/base/task.h"
#include "ui/document/page.h"

#include <QStackedWidget>

class QTabBar;

namespace wscope::ui {

class OpeningPage;

/// The open pages, with a tab bar for the window to place. With none open it shows the welcome page.
class Workspace : public QStackedWidget {
    Q_OBJECT

public:
    explicit Workspace(QWidget* parent = nullptr);

    void setWelcomePage(Page* page);
    QTabBar* tabBar() const { return m_tabs; }
    /// The welcome page, if nothing is open.
    Page* currentPage() const;
    const std::vector<Page*>& pages() const { return m_pages; }

    /// Goes to its tab if it is open already.
    void open(const std::string& pasted, const Landing& landing = {});
    void compare(const Side& left, const Side& right, const Landing& landing = {});
    /// Opens the run, and in front of it the step with the planted faults.
    void openSample(const Landing& landing = {});
    /// Takes the page, and shows it.
    OpeningPage* beginOpening(const std::string& location, const Landing& landing);
    void add(Page* page);
    void closePage(Page* page);
    /// For quitting. No page gives up its edits unless all do.
    bool mayCloseAll();
    void cycle(int step);

signals:
    /// Another page is current, or something about the current one has changed.
    void pageChanged();
    void pageAdded(wscope::ui::Page* page);
    void announced(const QString& news);
    void failed(const wscope::Error& error);

private:
    void replace(Page* old, Page* page);
    void adopt(Page* page);
    bool mayClose(Page* page);
    void labelTabs();
    int positionOf(const Page* page) const;
    void showCurrent();

    QTabBar* m_tabs;
    Page* m_welcome = nullptr;
    std::vector<Page*> m_pages; // in the order of the tabs
    Task m_unpacking;
};

} // namespace wscope::ui
