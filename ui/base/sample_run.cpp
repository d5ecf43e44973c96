#include "ui/base/sample_run.h"

#include "ui/base/saving.h"

#include <QDirIterator>
#include <QStandardPaths>

namespace wscope::ui {
namespace {

QString sampleFolder()
{
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/weightscope/sample-run";
}

QByteArray contentOf(const QString& path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

} // namespace

std::string unpackSampleRun()
{
    const QString builtIn = ":/sample-run";
    for (QDirIterator files(builtIn, QDir::Files | QDir::Hidden, QDirIterator::Subdirectories); files.hasNext();) {
        const QString source = files.next();
        const QString target = sampleFolder() + source.mid(builtIn.size());
        if (const QByteArray content = contentOf(source); content != contentOf(target)) {
            QDir().mkpath(QFileInfo(target).path());
            writeWholeFile(target, content.toStdString());
        }
    }
    return sampleFolder().toStdString();
}

std::string sampleStepWithFaults()
{
    return sampleFolder().toStdString() + "/step-400";
}

bool isInSampleRun(std::string_view location)
{
    return location.starts_with(sampleFolder().toStdString());
}

} // namespace wscope::ui
