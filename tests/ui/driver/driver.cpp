#include "tests/ui/driver/driver.h"

#include "ui/base/task.h"
#include "ui/keys/key_browser.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/metric_strip.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

constexpr int patienceMilliseconds = 240'000; // enough under a sanitizer on a busy machine

QModelIndex below(const QAbstractItemView& view, const QModelIndex& index)
{
    const auto* tree = qobject_cast<const QTreeView*>(&view);
    return tree != nullptr ? tree->indexBelow(index) : index.siblingAtRow(index.row() + 1);
}

bool answer(QWidget* dialog, const QString& reply)
{
    if (auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget())) {
        const QList<QAction*> actions = menu->findChildren<QAction*>();
        const auto found = std::ranges::find(actions, reply, &QAction::text);
        menu->close();
        if (found != actions.end()) {
            (*found)->trigger();
        }
        return true;
    }
    if (auto* files = qobject_cast<QFileDialog*>(dialog)) {
        files->findChild<QLineEdit*>("fileNameEdit")->setText(reply);
        static_cast<QDialog*>(files)->accept();
        return true;
    }
    if (const auto* question = qobject_cast<QMessageBox*>(dialog)) {
        for (QAbstractButton* button : question->buttons()) {
            if (button->text().remove('&') == reply) {
                button->click();
                return true;
            }
        }
    }
    return false;
}

} // namespace

Sandbox::Sandbox()
{
    qputenv("HOME", m_home.path().toLocal8Bit());
    for (const char* name : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "QT_QPA_PLATFORMTHEME"}) {
        qunsetenv(name);
    }
    if (qEnvironmentVariableIsEmpty("WEIGHTSCOPE_SHOW_TESTS")) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("XDG_RUNTIME_DIR", m_home.path().toLocal8Bit());
    }
}

void waitUntil(const std::function<bool()>& condition, const char* what)
{
    if (!QTest::qWaitFor(condition, patienceMilliseconds)) {
        throw std::runtime_error(std::string("gave up waiting for ") + what);
    }
}

void settle()
{
    waitUntil(
        [] {
            QCoreApplication::processEvents();
            return Task::allIdle();
        },
        "the tasks to end");
}

Driver::Driver()
{
    QObject::connect(&m_replying, &QTimer::timeout, [this] {
        if (m_replies.isEmpty()) {
            m_replying.stop();
        } else if (answer(QApplication::activeModalWidget(), m_replies.front())) {
            m_replies.removeFirst();
        }
    });
    m_window.setWindowState(Qt::WindowNoState); // It would fill the offscreen platform's small screen.
    m_window.resize(1280, 720);
    m_window.show();
    m_window.activateWindow();
    waitUntil([this] { return m_window.isActiveWindow(); }, "the window");
}

Driver::~Driver()
{
    QSettings().clear();
    QDir(QDir::homePath() + "/.local/share/weightscope/unsaved").removeRecursively();
}

CheckpointPage& Driver::checkpointPage() const
{
    return get<CheckpointPage>();
}

void Driver::open(const std::string& location)
{
    m_window.workspace().open(location);
    settle();
}

void Driver::openSample()
{
    m_window.workspace().openSample();
    settle();
}

QModelIndex Driver::rowOf(const QString& view, const QString& text) const
{
    const auto& list = get<QAbstractItemView>(view);
    QModelIndex index = list.model()->index(0, 0);
    while (index.isValid() && !index.data().toString().contains(text)) {
        index = below(list, index);
    }
    return index;
}

void Driver::clickRow(const QString& view, const QString& text, Qt::KeyboardModifiers modifiers) const
{
    auto& list = get<QAbstractItemView>(view);
    waitUntil([&] { return list.visualRect(rowOf(view, text)).isValid(); }, qPrintable("a row with " + text));
    list.scrollTo(rowOf(view, text));
    QTest::mouseClick(list.viewport(), Qt::LeftButton, modifiers, list.visualRect(rowOf(view, text)).center());
    settle();
}

void Driver::clickTab(const QString& title) const
{
    for (QTabBar* bar : front()->findChildren<QTabBar*>()) {
        for (int tab = 0; bar->isVisible() && tab < bar->count(); ++tab) {
            if (bar->isTabVisible(tab) && bar->tabText(tab).startsWith(title)) {
                QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(tab).center());
                settle();
                return;
            }
        }
    }
    throw std::runtime_error("no tab called " + title.toStdString());
}

void Driver::press(const QString& button) const
{
    waitUntil([&] { return get<QAbstractButton>(button).isEnabled(); },
              qPrintable("a button to be enabled: " + button));
    auto& found = get<QAbstractButton>(button);
    QTest::mouseClick(&found, Qt::LeftButton, {}, QPoint(8, found.height() / 2));
}

void Driver::type(const QString& field, const QString& text) const
{
    auto& line = get<QLineEdit>(field);
    line.selectAll();
    QTest::keyClick(&line, Qt::Key_Backspace);
    QTest::keyClicks(&line, text);
    settle();
}

void Driver::choose(const QString& comboBox, const QString& item) const
{
    auto& box = get<QComboBox>(comboBox);
    const int position = box.findText(item, Qt::MatchStartsWith);
    if (position < 0) {
        throw std::runtime_error("no choice called " + item.toStdString());
    }
    box.setCurrentIndex(position);
    emit box.activated(position);
    settle();
}

QAction& Driver::action(const QString& text) const
{
    QList<QAction*> found;
    for (const QMenu* menu : m_window.findChildren<QMenu*>()) {
        found << menu->actions();
    }
    found.removeIf([&](const QAction* candidate) { return !candidate->text().remove('&').startsWith(text); });
    if (found.isEmpty()) {
        throw std::runtime_error("no action called " + text.toStdString());
    }
    return *std::ranges::min(found, {}, [](const QAction* candidate) { return candidate->text().size(); });
}

void Driver::trigger(const QString& text) const
{
    for (QObject* holder : action(text).associatedObjects()) {
        if (auto* menu = qobject_cast<QMenu*>(holder)) {
            emit menu->aboutToShow();
        }
    }
    if (!action(text).isEnabled()) {
        throw std::runtime_error("the action is disabled: " + text.toStdString());
    }
    action(text).trigger();
    settle();
}

void Driver::select(const std::string& key) const
{
    workspace().currentPage()->land({.key = key});
    settle();
}

void Driver::pressKeys(const QString& keys) const
{
    for (const QString& key : keys.split(", ")) {
        const QKeyCombination combination = QKeySequence(key)[0];
        QWidget* window = front()->window();
        window->activateWindow(); // With no window manager, nothing else does so after a dialog.
        waitUntil([&] { return window->isActiveWindow(); }, "the window");
        QTest::keyClick(window->focusWidget(), combination.key(), combination.keyboardModifiers());
        settle();
    }
}

QString Driver::focused() const
{
    const QWidget* widget = front()->focusWidget();
    const auto* button = qobject_cast<const QAbstractButton*>(widget);
    if (const auto* tabs = qobject_cast<const QTabBar*>(widget)) {
        return tabs->tabText(tabs->currentIndex());
    }
    return button != nullptr && widget->accessibleName().isEmpty() ? button->text().remove('&').trimmed()
                                                                   : widget->accessibleName();
}

void Driver::answerNext(const QString& reply)
{
    m_replies << reply;
    m_replying.start(5);
}

QString Driver::title() const
{
    return get<QLabel>("title").text();
}

QString Driver::metric(const QString& strip, const QString& label) const
{
    return get<MetricStrip>(strip).valueOf(label);
}

QString Driver::banners() const
{
    QStringList texts;
    for (const Banner* banner : front()->findChildren<Banner*>()) {
        if (banner->isVisible()) {
            texts << banner->text();
        }
    }
    return texts.join('\n');
}

bool Driver::answersTo(const QWidget* widget, const QString& name)
{
    const auto* button = qobject_cast<const QAbstractButton*>(widget);
    return name.isEmpty() || widget->accessibleName() == name || widget->objectName() == name ||
           (button != nullptr && button->text().remove('&').trimmed().startsWith(name));
}

const QWidget* Driver::front() const
{
    const QWidget* dialog = QApplication::activeModalWidget();
    return dialog != nullptr ? dialog : &m_window;
}

} // namespace wscope::ui::test
