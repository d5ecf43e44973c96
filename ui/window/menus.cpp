#include "ui/window/menus.h"

#include "core/io/location.h"
#include "ui/base/icons.h"
#include "ui/base/recent.h"
#include "ui/base/sample_run.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/checkpoint/document_files.h"
#include "ui/compare/comparison_page.h"
#include "ui/document/document.h"
#include "ui/export/merge_dialogs.h"
#include "ui/keys/key_browser.h"
#include "ui/plots/figure_widget.h"
#include "ui/timeline/run_page.h"
#include "ui/widgets/focus.h"
#include "ui/widgets/view_tabs.h"
#include "ui/window/bottom_panel.h"
#include "ui/window/commands.h"
#include "ui/window/edit_menu.h"
#include "ui/window/help.h"
#include "ui/window/location_dialogs.h"
#include "ui/window/opening_page.h"
#include "ui/window/remote_dialog.h"
#include "ui/window/welcome_page.h"
#include "ui/window/workspace.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

bool isEdited(CheckpointPage& page)
{
    return page.document()->isEdited();
}

bool showsData(Page& page)
{
    return qobject_cast<WelcomePage*>(&page) == nullptr && qobject_cast<OpeningPage*>(&page) == nullptr;
}

QString startFolder()
{
    for (const std::string& location : recentLocations()) {
        if (!isRemote(location) && !isInSampleRun(location)) {
            return toQt(parentOf(location));
        }
    }
    return {};
}

/// The one that has the focus, or else the first in sight. Null if there is none.
template <typename T>
T* inSight(const Page& page)
{
    QList<T*> found = page.findChildren<T*>();
    found.removeIf([](const QWidget* widget) { return !widget->isVisible(); });
    const auto focused = std::ranges::find_if(found, &QWidget::hasFocus);
    return focused != found.end() ? *focused : found.value(0);
}

void cycleViews(const Page& page, int step)
{
    if (auto* tabs = inSight<ViewTabs>(page)) {
        tabs->cycle(step);
    }
}

void addThemes(QMenu* menu)
{
    auto* group = new QActionGroup(menu);
    for (const auto& [name, choice] :
         {std::pair("As the &Desktop", ThemeChoice::System), std::pair("&Light", ThemeChoice::Light),
          std::pair("Dar&k", ThemeChoice::Dark)}) {
        QAction* action = group->addAction(menu->addAction(name, menu, [chosen = choice] { chooseTheme(chosen); }));
        action->setCheckable(true);
        action->setChecked(choice == chosenTheme());
    }
}

} // namespace

Menus::Menus(QMenuBar& bar, Workspace& workspace, BottomPanel& panel)
    : QObject(&bar), m_workspace(workspace), m_commands(new Commands(workspace))
{
    fillFile(bar.addMenu("&File"));
    fillEdit(bar.addMenu("&Edit"));
    fillView(bar.addMenu("&View"), panel);
    fillTools(bar.addMenu("&Tools"));
    fillHelp(bar.addMenu("&Help"));
}

void Menus::attachTo(const CheckpointPage& page) const
{
    connect(&page, &CheckpointPage::menuOpening, this, [this](QMenu& menu) { menu.addActions(m_edits); });
    for (QAction* edit : m_edits) {
        if (edit->shortcut() == Qt::Key_Delete) {
            edit->setShortcutContext(Qt::WidgetWithChildrenShortcut);
            page.browser().addAction(edit);
        }
    }
}

void Menus::addOpeners(QMenu* menu)
{
    const auto open = [this](const QString& path) {
        if (!path.isEmpty()) {
            m_workspace.open(path.toStdString());
        }
    };
    m_openers << menu->addAction(icon("file"), "&Open File…", QKeySequence::Open, this, [this, open] {
        open(QFileDialog::getOpenFileName(&m_workspace, "Open a checkpoint, or any file of one", startFolder()));
    });
    m_openers << menu->addAction(icon("folder"), "Open &Folder…", QKeySequence("Ctrl+Shift+O"), this, [this, open] {
        open(QFileDialog::getExistingDirectory(&m_workspace, "Open a checkpoint or a run", startFolder()));
    });
    m_openers << menu->addAction(icon("link"), "Open &URL…", QKeySequence("Ctrl+L"), this,
                                 [this] { askToOpenLocation(m_workspace); });
    m_openers << menu->addAction(icon("link"), "Ope&n Remote…", QKeySequence("Ctrl+Shift+L"), this,
                                 [this] { new RemoteDialog(m_workspace); });
    addRecent(menu->addMenu("Open &Recent"));
    m_sample = menu->addAction(icon("sample"), "Open the Sa&mple Run", this, [this] { m_workspace.openSample(); });
}

void Menus::addRecent(QMenu* menu)
{
    connect(menu, &QMenu::aboutToShow, this, [this, menu] {
        menu->clear();
        for (const std::string& location : recentLocations()) {
            menu->addAction(withoutMnemonic(shortLocation(location)), this,
                            [this, location] { m_workspace.open(location); });
        }
        menu->addSeparator();
        menu->addAction("&Clear the List", forgetLocations)->setEnabled(!recentLocations().empty());
    });
}

void Menus::fillFile(QMenu* menu)
{
    using Open = CheckpointPage;
    addOpeners(menu);
    m_commands->add<Page>(menu, "Re&load", QKeySequence::Refresh, &Page::reload, &Page::canReload);
    menu->addSeparator();
    m_commands->add<Open>(menu, "&Save", QKeySequence::Save, [](Open& page) { page.files().save(); }, isEdited);
    m_commands->add<Open>(menu, "Save &As…", QKeySequence("Ctrl+Shift+S"), [](Open& page) { page.files().saveAs(); });
    m_export =
        m_commands->add<Open>(menu, "&Export…", QKeySequence("Ctrl+E"), [](Open& page) { page.askToExport(false); });
    m_export->setIcon(icon("export"));
    m_export->setIconText("Export…");
    menu->addSeparator();
    m_commands->add<Open>(menu, "Save Rec&ipe…", {}, [](Open& page) { page.files().saveRecipe(); }, isEdited);
    m_commands->add<Open>(
        menu, "Save History as Recipe…", {}, [](Open& page) { page.files().saveHistory(); },
        [](Open& page) { return !page.document()->savedEdits().empty(); });
    m_commands->add<Open>(menu, "Appl&y Recipe…", {}, [](Open& page) { page.files().applyRecipe(); });
    menu->addSeparator();
    m_commands->add<RunPage>(menu, "Add or Remove a Second Run…", {}, &RunPage::toggleOtherRun);
    m_commands->add<Page>(menu, "Save &HTML Report…", {}, &Page::saveReport, &Page::hasReport);
    m_commands->add<Open>(menu, "Save &Table as CSV…", {}, &Open::saveTable);
    m_commands->add<Page>(
        menu, "Save &Plot…", {}, [](Page& page) { inSight<FigureWidget>(page)->askToSave(); },
        [](Page& page) { return inSight<FigureWidget>(page) != nullptr; });
    menu->addSeparator();
    m_commands->add<Page>(
        menu, "&Close Tab", QKeySequence("Ctrl+W"), [this](Page& page) { m_workspace.closePage(&page); },
        [this](Page&) { return !m_workspace.pages().empty(); });
    menu->addAction("&Quit", QKeySequence("Ctrl+Q"), this, [this] { m_workspace.window()->close(); });
}

void Menus::fillEdit(QMenu* menu)
{
    auto* stacks = new QUndoGroup(this);
    connect(&m_workspace, &Workspace::pageChanged, stacks, [this, stacks] {
        Document* document = m_workspace.currentPage()->document();
        if (document != nullptr) {
            stacks->addStack(&document->undoStack());
        }
        stacks->setActiveStack(document != nullptr ? &document->undoStack() : nullptr);
    });
    m_undo = menu->addAction(icon("undo"), "&Undo", QKeySequence::Undo, stacks, &QUndoGroup::undo);
    m_redo = menu->addAction(icon("redo"), "&Redo", QKeySequence("Ctrl+Shift+Z"), stacks, &QUndoGroup::redo);
    for (const auto& [action, signal] :
         {std::pair(m_undo, &QUndoGroup::canUndoChanged), std::pair(m_redo, &QUndoGroup::canRedoChanged)}) {
        action->setEnabled(false);
        connect(stacks, signal, action, &QAction::setEnabled);
    }
    m_redo->setShortcuts({m_redo->shortcut(), QKeySequence("Ctrl+Y")});
    for (const auto& [action, signal] :
         {std::pair(m_undo, &QUndoGroup::undoTextChanged), std::pair(m_redo, &QUndoGroup::redoTextChanged)}) {
        connect(stacks, signal, action, [named = action](const QString& edit) {
            named->setToolTip(plainToolTip(dotted({named->iconText(), edit})));
        });
    }
    m_commands->add<CheckpointPage>(menu, "Review &Changes", {}, &CheckpointPage::reviewChanges, isEdited);
    menu->addSeparator();
    m_edits = addEditActions(menu, *m_commands);
}

void Menus::fillView(QMenu* menu, const BottomPanel& panel)
{
    m_commands->add<Page>(menu, "&Filter", QKeySequence::Find, &Page::focusFilter, showsData);
    m_commands->add<CheckpointPage>(menu, "Fold or Unfold &Layers", QKeySequence("Ctrl+G"),
                                    [](CheckpointPage& page) { page.browser().setFolded(!page.browser().isFolded()); });
    menu->addSeparator();
    menu->addActions(panel.toggles());
    menu->addSeparator();
    m_commands->add<Page>(
        menu, "Next &View", QKeySequence("Ctrl+Tab"), [](Page& page) { cycleViews(page, 1); }, showsData);
    m_commands->add<Page>(
        menu, "Previous Vie&w", QKeySequence("Ctrl+Shift+Tab"), [](Page& page) { cycleViews(page, -1); }, showsData);
    menu->addAction("&Next Tab", QKeySequence("Ctrl+PgDown"), this, [this] { m_workspace.cycle(1); });
    menu->addAction("&Previous Tab", QKeySequence("Ctrl+PgUp"), this, [this] { m_workspace.cycle(-1); });
    menu->addSeparator();
    menu->addAction("&Context Menu", QKeySequence("Shift+F10"), this, [this] {
        if (QWidget* focused = m_workspace.window()->focusWidget()) {
            openContextMenu(*focused);
        }
    });
    addThemes(menu->addMenu("&Theme"));
}

void Menus::fillTools(QMenu* menu)
{
    using Compared = ComparisonPage;
    m_compare = menu->addAction(icon("compare"), "&Compare With…", QKeySequence("Ctrl+D"), this,
                                [this] { askToCompare(m_workspace); });
    m_compare->setIconText("Compare with…");
    m_commands->add<Compared>(menu, "&Next Difference", Qt::Key_F8, [](Compared& page) { page.goToDifference(1); });
    m_commands->add<Compared>(menu, "&Previous Difference", Qt::Key_F7,
                              [](Compared& page) { page.goToDifference(-1); });
    m_commands->add<Compared>(menu, "&Swap Sides", {}, &Compared::swapSides);
    m_commands->add<Compared>(menu, "&Matching and Tolerance…", {}, &Compared::askForMatching);
    menu->addSeparator();
    m_commands->add<Page>(menu, "Mer&ge Checkpoints…", QKeySequence("Ctrl+M"),
                          [](Page& page) { askToMerge(&page, page.modelsToMerge()); });
    m_commands->add<Compared>(menu, "E&xtract LoRA Adapter…", {}, &Compared::askForAdapter);
    menu->addSeparator();
    m_commands->add<CheckpointPage>(
        menu, "Scan the &Values", {}, [](CheckpointPage& page) { page.document()->startScan(); },
        [](CheckpointPage& page) {
            const Document::ScanState state = page.document()->scanState();
            return state == Document::ScanState::Stopped || state == Document::ScanState::NeedsDownloadConsent;
        });
    m_commands->add<Page>(menu, "Copy &wscope Command", QKeySequence("Ctrl+Shift+C"), &Page::copyCommand, showsData);
}

void Menus::fillHelp(QMenu* menu)
{
    menu->addAction("&Keys and Gestures", QKeySequence::HelpContents, this,
                    [this] { showKeysAndGestures(&m_workspace); });
    menu->addAction("&About Weightscope", this, [this] { showAbout(&m_workspace); });
}

} // namespace wscope::ui
