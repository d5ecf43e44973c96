#include "ui/base/locations.h"

#include "core/io/location.h"
#include "ui/base/text.h"

#include <QFileInfo>

namespace wscope::ui {

std::string fullLocation(std::string_view pasted)
{
    const std::string location = normaliseLocation(pasted);
    const bool isFull = location.empty() || location.starts_with('/') || isRemote(location);
    return isFull ? location : QFileInfo(toQt(location)).absoluteFilePath().toStdString();
}

std::string titleOf(std::string_view location)
{
    const std::string parent = parentOf(location);
    const std::string repository = baseName(parentOf(parent));
    if (baseName(parent) == "snapshots" && repository.starts_with("models--")) {
        return repository.substr(repository.rfind("--") + 2);
    }
    return baseName(location);
}

} // namespace wscope::ui
