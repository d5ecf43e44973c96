#include "ui/base/saving.h"

#include "ui/base/job_queue.h"
#include "ui/base/text.h"

#include <QFileDialog>
#include <QSaveFile>
#include <QSettings>

namespace wscope::ui {

QString saveFolder()
{
    return QSettings().value("saveFolder", QDir::homePath()).toString();
}

QString askSavePath(QWidget* parent, const QString& suggestedName, const QString& filter)
{
    const QString name = QString(suggestedName).replace('/', '_');
    QString path = QFileDialog::getSaveFileName(parent, "Save", QDir(saveFolder()).filePath(name), filter);
    if (path.isEmpty()) {
        return path;
    }
    QSettings().setValue("saveFolder", QFileInfo(path).path());
    // The dialog has not asked about replacing a file of the longer name.
    const QString completed = path + "." + QFileInfo(name).suffix();
    return QFileInfo(path).suffix().isEmpty() && !QFileInfo::exists(path) && !QFileInfo::exists(completed) ? completed
                                                                                                           : path;
}

void writeWholeFile(const QString& path, std::string_view content)
{
    QSaveFile file(path);
    const auto size = static_cast<qint64>(content.size());
    if (!file.open(QIODevice::WriteOnly) || file.write(std::to_address(content.begin()), size) != size ||
        !file.commit()) {
        throw Error(ErrorKind::Io, path.toStdString(), file.errorString().toLower().toStdString(),
                    "check that the folder can be written to and has room");
    }
}

void saveAs(QWidget* origin, const QString& suggestedName, const QString& filter, MakeContent make)
{
    if (const QString path = askSavePath(origin, suggestedName, filter); !path.isEmpty()) {
        saveTo(origin, path, std::move(make));
    }
}

void saveTo(QWidget* origin, const QString& path, MakeContent make)
{
    JobQueue::of(origin).add({.title = "Save " + QFileInfo(path).fileName(),
                              .work =
                                  [path, make = std::move(make)](const Job& job) {
                                      writeWholeFile(path, make(job));
                                      return "Saved as " + shortLocation(path.toStdString());
                                  },
                              .isExport = false});
}

} // namespace wscope::ui
