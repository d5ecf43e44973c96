#include "ui/widgets/location_box.h"

#include "ui/base/icons.h"
#include "ui/base/locations.h"
#include "ui/base/recent.h"
#include "ui/base/text.h"
#include "ui/widgets/focus.h"

#include <QAction>
#include <QCompleter>
#include <QFileDialog>

namespace wscope::ui {

LocationBox::LocationBox(const QString& name, Purpose purpose)
{
    setAccessibleName(name);
    const auto addBrowser = [this](const char* iconName, const QString& tip, const QKeySequence& shortcut,
                                   const std::function<QString()>& ask) {
        QAction* action = addAction(icon(iconName, Tone::Muted), TrailingPosition);
        action->setToolTip(tip + " (" + shortcut.toString(QKeySequence::NativeText) + ")");
        action->setShortcut(shortcut);
        action->setShortcutContext(Qt::WidgetShortcut);
        connect(action, &QAction::triggered, this, [this, ask] { take(ask()); });
    };
    if (purpose == Purpose::Write) {
        addBrowser("folder", "Choose where…", QKeySequence::Open, [this, name] {
            return QFileDialog::getSaveFileName(this, name, toQt(location()), {}, nullptr,
                                                QFileDialog::DontConfirmOverwrite);
        });
        return;
    }
    QStringList recent;
    std::ranges::transform(recentLocations(), std::back_inserter(recent), typedLocation);
    setCompleter(new QCompleter(recent, this));
    completer()->setFilterMode(Qt::MatchContains);
    completer()->popup()->setObjectName("completions");
    addBrowser("folder", "Choose a folder…", QKeySequence("Ctrl+Shift+O"),
               [this, name] { return QFileDialog::getExistingDirectory(this, name, toQt(location())); });
    if (purpose == Purpose::Read) {
        addBrowser("file", "Choose a file…", QKeySequence::Open,
                   [this, name] { return QFileDialog::getOpenFileName(this, name, toQt(location())); });
    }
}

std::string LocationBox::location() const
{
    return fullLocation(text().toStdString());
}

void LocationBox::setLocation(const std::string& location)
{
    setText(typedLocation(location));
}

void LocationBox::keyPressEvent(QKeyEvent* event)
{
    QAbstractItemView* offers = completer() != nullptr ? completer()->popup() : nullptr;
    if (isEnter(*event) && offers != nullptr && offers->isVisible() && !offers->currentIndex().isValid()) {
        offers->hide(); // Left to itself, the list would use up this Enter to close.
        QApplication::sendEvent(window(), event);
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

void LocationBox::take(const QString& path)
{
    if (!path.isEmpty()) {
        setLocation(path.toStdString());
        emit textEdited(text());
    }
}

} // namespace wscope::ui
