#include "ui/window/main_window.h"

#include "ui/base/icons.h"
#include "ui/base/job_queue.h"
#include "ui/base/text.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/checkpoint/overview/findings_view.h"
#include "ui/document/document.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/focus.h"
#include "ui/widgets/progress_line.h"
#include "ui/widgets/question.h"
#include "ui/window/bottom_panel.h"
#include "ui/window/jobs_panel.h"
#include "ui/window/menus.h"
#include "ui/window/welcome_page.h"
#include "ui/window/workspace.h"

#include <QtWidgets>

namespace wscope::ui {

void setUpApplication()
{
    QApplication::setOrganizationName("weightscope");
    QApplication::setApplicationName("weightscope");
    QApplication::setApplicationDisplayName("Weightscope");
    QApplication::setApplicationVersion(WEIGHTSCOPE_VERSION);
    QApplication::setDesktopFileName("weightscope");
    QApplication::setWindowIcon(QIcon(icon("weightscope").pixmap(128)));
    applyTheme(chosenTheme());
    setReleaser(releaseOffGuiThread);
}

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent), m_jobs(new JobQueue(this)), m_workspace(new Workspace), m_panel(new BottomPanel(*m_jobs)),
      m_menus(new Menus(*menuBar(), *m_workspace, *m_panel)), m_failure(new Banner),
      m_status(new ElidedLabel(Tone::Muted, Qt::ElideRight)), m_scan(new ProgressLine)
{
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu); // Qt's own would offer to hide the tool bar, which holds the tabs.
    setCentralWidget(new QWidget);
    QVBoxLayout* layout = column(centralWidget());
    layout->addWidget(m_failure);
    layout->addWidget(splitter("panel", Qt::Vertical, m_workspace, m_panel, {500, 115}), 1);
    addToolBar();
    fillStatusBar();
    connectPanel();
    connect(m_workspace, &Workspace::pageChanged, this, &MainWindow::followPage);
    connect(m_workspace, &Workspace::pageAdded, this, &MainWindow::connectPage);
    connect(m_workspace, &Workspace::failed, this, [this](const Error& error) {
        m_failure->sayError(error);
        m_failure->addCloseButton();
    });
    m_workspace->setWelcomePage(new WelcomePage(m_menus->openers(), m_menus->sample()));
    if (!restoreGeometry(QSettings().value("geometry").toByteArray())) {
        constexpr QSize roomy(1400, 860);
        resize(roomy.boundedTo(screen()->availableSize()));
        if (size() != roomy) {
            setWindowState(Qt::WindowMaximized); // Or the title bar would push the status bar off the screen.
        }
    }
    resize(size().boundedTo(screen()->availableSize()));
}

MainWindow::~MainWindow()
{
    m_workspace->blockSignals(true); // Its listeners are destroyed in no useful order.
    m_workspace->tabBar()->blockSignals(true);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    const int running = m_jobs->activeCount();
    const bool mayStop = running == 0 || confirm(this, "Quit, and cancel " + countText(running, "job") + "?",
                                                 "An export that is cancelled leaves nothing behind.", "&Quit");
    event->setAccepted(mayStop && m_workspace->mayCloseAll());
    if (event->isAccepted()) {
        QSettings().setValue("geometry", saveGeometry());
    }
}

bool MainWindow::focusNextPrevChild(bool forward)
{
    if (!moveFocus(*this, forward)) {
        m_workspace->currentPage()->setFocus();
    }
    return true;
}

void MainWindow::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Escape) {
        focusVisibly(*m_workspace->currentPage());
    } else {
        QMainWindow::keyPressEvent(event);
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (!event->mimeData()->urls().isEmpty()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event)
{
    event->setDropAction(Qt::CopyAction); // After a move, the sender would delete the files.
    event->accept();
    std::vector<std::string> locations;
    for (const QUrl& url : event->mimeData()->urls()) {
        locations.push_back((url.isLocalFile() ? url.toLocalFile() : url.toString()).toStdString());
    }
    if (locations.size() == 2) {
        m_workspace->compare({.location = locations[0]}, {.location = locations[1]});
        return;
    }
    for (const std::string& location : locations) {
        m_workspace->open(location);
    }
}

void MainWindow::addToolBar()
{
    auto* opener = new QToolButton;
    opener->setIcon(icon("folder"));
    opener->setText("Open");
    opener->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    opener->setPopupMode(QToolButton::InstantPopup);
    opener->setFocusPolicy(Qt::NoFocus);
    opener->addActions(m_menus->openers());
    // The button would stay highlighted, because the dialog that opens swallows its leave event.
    connect(opener, &QToolButton::triggered, [opener] {
        opener->setAttribute(Qt::WA_UnderMouse, false);
        opener->update();
    });
    QToolBar* bar = QMainWindow::addToolBar("Main");
    bar->setMovable(false);
    bar->setIconSize({16, 16});
    bar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    bar->addWidget(m_workspace->tabBar());
    bar->addWidget(opener);
    for (QAction* action : m_menus->toolBarActions()) {
        action->setPriority(action->text().endsWith("…") ? QAction::NormalPriority : QAction::LowPriority);
        bar->addAction(action);
    }
}

void MainWindow::fillStatusBar()
{
    statusBar()->setSizeGripEnabled(false);
    statusBar()->setContentsMargins(4, 0, 8, 0);
    // Permanent, or hovering over a menu would hide them.
    for (QAction* toggle : m_panel->toggles()) {
        QToolButton* button = toolButton(toggle);
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        statusBar()->addPermanentWidget(button);
    }
    m_status->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    statusBar()->addPermanentWidget(m_status, 100);
    statusBar()->addPermanentWidget(m_scan);
    m_scan->setContentsMargins(16, 0, 0, 0);
    m_scan->hide();
    m_status->setObjectName("status");
    m_announcement.setSingleShot(true);
    m_announcement.setInterval(6000);
    connect(&m_announcement, &QTimer::timeout, this, &MainWindow::followPage);
    connect(m_workspace, &Workspace::announced, this, &MainWindow::announce);
    connect(m_jobs, &JobQueue::changed, this, [this](std::size_t position) {
        if (const JobQueue::Entry& job = m_jobs->entries()[position];
            job.state == JobQueue::State::Done && !job.request.isExport) {
            announce(job.outcome);
        }
    });
    connect(m_scan, &ProgressLine::cancelRequested, this,
            [this] { m_workspace->currentPage()->document()->stopScan(); });
}

void MainWindow::connectPanel()
{
    connect(&m_panel->findings(), &FindingsView::findingPicked, this, [this](const Finding& finding) {
        if (auto* page = qobject_cast<CheckpointPage*>(m_workspace->currentPage())) {
            page->goTo(finding);
        }
    });
    connect(&m_panel->jobs(), &JobsPanel::openRequested, this,
            [this](const std::string& location) { m_workspace->open(location); });
    connect(&m_panel->jobs(), &JobsPanel::compareRequested, this,
            [this](const std::string& source, const std::string& output) {
                m_workspace->compare({.location = source}, {.location = output});
            });
}

void MainWindow::connectPage(Page* page)
{
    if (const auto* open = qobject_cast<CheckpointPage*>(page)) {
        m_menus->attachTo(*open);
        connect(open, &CheckpointPage::findingsWanted, m_panel, &BottomPanel::showFindings);
    }
}

void MainWindow::followPage()
{
    const Page* page = m_workspace->currentPage();
    Document* document = page->document();
    setWindowTitle(plainWindowTitle(page->title()));
    if (!m_announcement.isActive()) {
        m_status->setText(page->status());
        setTone(m_status, Tone::Muted);
    }
    m_panel->setDocument(document);
    if (document != nullptr && document->scanState() == Document::ScanState::Running) {
        m_scan->follow(document->scanProgress(), "Scanning");
    } else {
        m_scan->finish();
    }
}

void MainWindow::announce(const QString& news)
{
    m_status->setText(news);
    setTone(m_status, Tone::Accent);
    m_announcement.start();
}

} // namespace wscope::ui
