#include "ui/base/recent.h"

#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "ui/base/text.h"

#include <QSettings>
#include <QUrl>

namespace wscope::ui {
namespace {

constexpr const char* setting = "recent";
constexpr int mostRemembered = 12;

} // namespace

std::vector<std::string> recentLocations()
{
    std::vector<std::string> locations;
    for (const QString& location : QSettings().value(setting).toStringList()) {
        locations.push_back(location.toStdString());
    }
    return locations;
}

void rememberLocation(const std::string& location)
{
    const QString text = toQt(location);
    if (isRemote(location) && !ssh::isAddress(location) && (text.contains('?') || !QUrl(text).userInfo().isEmpty())) {
        return;
    }
    QSettings settings;
    QStringList locations = settings.value(setting).toStringList();
    locations.removeAll(text);
    locations.prepend(text);
    settings.setValue(setting, locations.mid(0, mostRemembered));
}

void forgetLocations()
{
    QSettings().remove(setting);
}

} // namespace wscope::ui
