#include "ui/document/recovery.h"

#include <QCryptographicHash>
#include <QDir>
#include <QStandardPaths>
#include <filesystem>

namespace wscope::ui {
namespace {

QString pathFor(const std::string& location)
{
    const QByteArray digest = QCryptographicHash::hash(QByteArray::fromStdString(location), QCryptographicHash::Sha256);
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/weightscope/unsaved/" +
           digest.toHex() + ".json";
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

Recipe unsavedEditsOf(const std::string& location)
{
    try {
        return QFile::exists(pathFor(location)) ? loadRecipe(pathFor(location).toStdString()) : Recipe();
    } catch (const Error&) {
        return {};
    }
}

} // namespace wscope::ui
