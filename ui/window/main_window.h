#pragma once

#include <QMainWindow>
#include <QTimer>

class QLabel;

namespace wscope::ui {

class Banner;
class BottomPanel;
class JobQueue;
class Menus;
class Page;
class ProgressLine;
class Workspace;

/// Names the application for its settings and caches, and gives it its theme and icon. Call it before any window.
void setUpApplication();

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(QWidget* parent = nullptr);
    ~MainWindow() override;

    Workspace& workspace() const { return *m_workspace; }

protected:
    void closeEvent(QCloseEvent* event) override;
    bool focusNextPrevChild(bool forward) override;
    void keyPressEvent(QKeyEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addToolBar();
    void fillStatusBar();
    void connectPanel();
    void connectPage(Page* page);
    void followPage();
    void announce(const QString& news);

    JobQueue* m_jobs;
    Workspace* m_workspace;
    BottomPanel* m_panel;
    Menus* m_menus;
    Banner* m_failure;
    QLabel* m_status;
    ProgressLine* m_scan;
    QTimer m_announcement; // runs while news stands in place of the status
};

} // namespace wscope::ui
