#include "ui/export/export_job.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"
#include "core/service/exporting.h"
#include "ui/base/locations.h"
#include "ui/base/sample_run.h"
#include "ui/base/text.h"

#include <QDir>
#include <QElapsedTimer>
#include <QRegularExpression>
#include <QStandardPaths>

namespace wscope::ui {

JobRequest exportJob(const QString& verb, const CheckpointPtr& checkpoint, const ExportOptions& options)
{
    const auto work = [checkpoint, options](const Job& job) {
        QElapsedTimer clock;
        clock.start();
        const ExportOutcome written = service::write(checkpoint, options, job);
        const QString leftOut = written.leftOut == 0 ? "" : " Left out: " + countText(written.leftOut, "key") + ".";
        return QString("Wrote %1 in %2%3.")
                   .arg(bytesText(written.bytes), toQt(formatDuration(static_cast<double>(clock.elapsed()) / 1000)),
                        options.verify ? ", and verified it" : "") +
               leftOut;
    };
    return {.title = verb + " " + oneLine(baseName(options.output)),
            .work = work,
            .source = checkpoint->location,
            .output = options.output};
}

std::string suggestedOutput(const std::string& source, std::string_view suffix, Target target)
{
    const std::string cache = QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation).toStdString();
    const bool elsewhere =
        isRemote(source) || source.starts_with(cache) || isInSampleRun(source) || contains(source, "/snapshots/");
    const QString stem =
        toQt(titleOf(source)).remove(QRegularExpression(R"(\.(safetensors|pth?(\.tar)?|bin|ckpt|gguf|np[yz])$)"));
    return joinLocation(elsewhere ? QDir::homePath().toStdString() : parentOf(source),
                        stem.toStdString() + "-" + std::string(suffix) + std::string(infoOf(target).extension));
}

} // namespace wscope::ui
