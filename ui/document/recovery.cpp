#include "ui/document/recovery.h"

#include "core/io/input_errors.h"

#include <QCryptographicHash>
#include <QDir>
#include <QStandardPaths>
#include <filesystem>

namespace wscope::ui {
namespace {

/// The file for a location's edits. Place 0 holds the present ones, and places from 1 hold those that were set aside.
QString pathFor(const std::string& location, int place = 0)
{
    const QByteArray digest = QCryptographicHash::hash(QByteArray::fromStdString(location), QCryptographicHash::Sha256);
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/weightscope/unsaved/" +
           digest.toHex() + (place > 0 ? QString("-%1").arg(place) : QString()) + ".json";
}

int heightOfPile(const std::string& location)
{
    int height = 0;
    while (QFile::exists(pathFor(location, height + 1))) {
        ++height;
    }
    return height;
}

} // namespace

void keepUnsavedEdits(const std::string& location, const Recipe& recipe)
{
    const QString path = pathFor(location);
    if (recipe.empty()) {
        QFile::remove(path);
        return;
    }
    // Not flushed to the disk: that could stall the window behind an export, and a crash does not need it.
    QDir().mkpath(QFileInfo(path).path());
    QFile draft(path + ".new");
    if (draft.open(QIODevice::WriteOnly) && draft.write(QByteArray::fromStdString(recipeToJson(recipe))) > 0 &&
        draft.flush()) {
        std::error_code ignored;
        std::filesystem::rename(draft.fileName().toStdString(), path.toStdString(), ignored);
    }
}

void setUnsavedEditsAside(const std::string& location)
{
    QFile::rename(pathFor(location), pathFor(location, heightOfPile(location) + 1));
}

Recipe editsSetAside(const std::string& location)
{
    Recipe edits;
    if (const int top = heightOfPile(location); top > 0) {
        failureOf([&] { edits = loadRecipe(pathFor(location, top).toStdString()); });
    }
    return edits;
}

void dropEditsSetAside(const std::string& location)
{
    if (const int top = heightOfPile(location); top > 0) {
        QFile::remove(pathFor(location, top));
    }
}

} // namespace wscope::ui
