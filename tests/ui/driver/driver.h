#pragma once

#include "ui/checkpoint/checkpoint_page.h"
#include "ui/window/main_window.h"
#include "ui/window/workspace.h"

#include <QAbstractItemView>
#include <QTemporaryDir>
#include <QTimer>
#include <stdexcept>

namespace wscope::ui::test {

/// Points the home folder, and with it all settings and caches, at a temporary one, and chooses the offscreen
/// platform unless WEIGHTSCOPE_SHOW_TESTS is set. Make it before the application.
class Sandbox {
public:
    Sandbox();

private:
    QTemporaryDir m_home;
};

/// Runs the event loop until the condition holds. Throws, naming `what`, if it never does.
void waitUntil(const std::function<bool()>& condition, const char* what);
/// Until no task is left, and nothing follows from the last one.
void settle();

/// Works a real window as a user would: by what is visible, with mouse and keys.
class Driver {
public:
    Driver();
    ~Driver();

    MainWindow& window() { return m_window; }
    Workspace& workspace() const { return m_window.workspace(); }
    CheckpointPage& checkpointPage() const;
    /// In a folder that lasts as long as the driver.
    std::string scratch(const QString& name) const { return m_scratch.filePath(name).toStdString(); }

    void open(const std::string& location);
    void openSample();

    /// The visible widget with this accessible name, object name or button text; with none, the first of its type.
    /// A dialog that is open hides what is behind it.
    template <typename T>
    T* find(const QString& name = {}) const
    {
        for (T* widget : front()->findChildren<T*>()) {
            if (widget->isVisible() && answersTo(widget, name)) {
                return widget;
            }
        }
        return nullptr;
    }

    /// Waits for it to appear.
    template <typename T>
    T& get(const QString& name = {}) const
    {
        waitUntil([&] { return find<T>(name) != nullptr; }, qPrintable("a widget to appear: " + name));
        return *find<T>(name);
    }

    /// The first row whose first column holds the text, among those that are unfolded.
    QModelIndex rowOf(const QString& view, const QString& text) const;
    void clickRow(const QString& view, const QString& text, Qt::KeyboardModifiers modifiers = {}) const;
    void clickTab(const QString& title) const;
    /// Waits until it is enabled, and does not wait for what it starts.
    void press(const QString& button) const;
    /// Replaces the text of a field.
    void type(const QString& field, const QString& text) const;
    void choose(const QString& comboBox, const QString& item) const;
    QAction& action(const QString& text) const;
    void trigger(const QString& text) const;
    void select(const std::string& key) const;
    /// Such as "Ctrl+F, Esc", each to the widget that has the focus by then.
    void pressKeys(const QString& keys) const;
    /// The accessible name or the text of the widget that has the focus.
    QString focused() const;
    /// Answers the next file dialog with this path, the next question with this button, or the next menu with this
    /// entry.
    void answerNext(const QString& reply);

    QString title() const;
    QString metric(const QString& strip, const QString& label) const;
    /// The texts of all the banners in sight.
    QString banners() const;

private:
    static bool answersTo(const QWidget* widget, const QString& name);
    const QWidget* front() const;

    QTemporaryDir m_scratch;
    MainWindow m_window;
    QStringList m_replies;
    QTimer m_replying;
};

} // namespace wscope::ui::test
