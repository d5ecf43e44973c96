#include "ui/widgets/location_box.h"

#include "core/io/location.h"
#include "ui/support/icons.h"
#include "ui/support/recent.h"
#include "ui/support/text.h"

#include <QAction>
#include <QCompleter>
#include <QFileDialog>

namespace wscope::ui {

LocationBox::LocationBox(const QString& name, Purpose purpose)
{
    setAccessibleName(name);
    const auto addBrowser = [this](const char* iconName, const QString& tip, const std::function<QString()>& ask) {
        QAction* action = addAction(icon(iconName, Tone::Muted), TrailingPosition);
        action->setToolTip(tip);
        connect(action, &QAction::triggered, this, [this, ask] { take(ask()); });
    };
    if (purpose == Purpose::Write) {
        addBrowser("folder", "Choose where…", [this, name] {
            return QFileDialog::getSaveFileName(this, name, toQt(location()), {}, nullptr,
                                                QFileDialog::DontConfirmOverwrite);
        });
        return;
    }
    QStringList recent;
    std::ranges::transform(recentLocations(), std::back_inserter(recent), shortLocation);
    setCompleter(new QCompleter(recent, this));
    completer()->setFilterMode(Qt::MatchContains);
    addBrowser("folder", "Choose a folder…",
               [this, name] { return QFileDialog::getExistingDirectory(this, name, toQt(location())); });
    if (purpose == Purpose::Read) {
        addBrowser("file", "Choose a file…",
                   [this, name] { return QFileDialog::getOpenFileName(this, name, toQt(location())); });
    }
}

std::string LocationBox::location() const
{
    return text().trimmed().isEmpty() ? std::string() : normaliseLocation(text().toStdString());
}

void LocationBox::setLocation(const std::string& location)
{
    setText(shortLocation(location));
}

void LocationBox::take(const QString& path)
{
    if (!path.isEmpty()) {
        setLocation(path.toStdString());
        emit textEdited(text());
    }
}

} // namespace wscope::ui
