#include "ui/export/export_job.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "core/service/exporting.h"
#include "ui/base/locations.h"
#include "ui/base/sample_run.h"
#include "ui/base/text.h"

#include <QDir>
#include <QElapsedTimer>
#include <QFileInfo>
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

QString faultsText(std::span<const Finding> faults)
{
    constexpr std::size_t mostShown = 2;
    QStringList messages;
    for (const Finding& fault : faults.first(std::min(faults.size(), mostShown))) {
        messages << oneLine(fault.message);
    }
    if (faults.size() > mostShown) {
        messages << "And " + integerText(faults.size() - mostShown) + " more.";
    }
    return messages.join(' ');
}

std::optional<std::string> runHolding(const std::string& location)
{
    static const QRegularExpression step(
        R"((step|iter(ation)?|checkpoint|ckpt|epoch|update)s?[-_=]?\d|^\d+(\.\w+)?$|_\d{3,}\.\w+$)"
        R"(|^(checkpoint[-_])?(last|latest|best|final)(\.\w+)?$)",
        QRegularExpression::CaseInsensitiveOption);
    static const QRegularExpression holder("^(checkpoints?|ckpts?)$");
    const auto isNamed = [](const std::string& place, const QRegularExpression& name) {
        return name.match(toQt(baseName(place))).hasMatch();
    };
    // One file or folder of a step may be what was opened.
    std::string place = isNamed(parentOf(location), step) ? parentOf(location) : location;
    if (!isNamed(place, step)) {
        return std::nullopt;
    }
    place = parentOf(place);
    return isNamed(place, holder) ? parentOf(place) : place;
}

std::string suggestedOutput(const std::string& source, std::string_view suffix, Target target)
{
    const std::string cache = QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation).toStdString();
    const bool elsewhere = (isRemote(source) && !ssh::isAddress(source)) || source.starts_with(cache) ||
                           isInSampleRun(source) || contains(source, "/snapshots/");
    const QString stem = toQt(titleOf(source))
                             .remove(QRegularExpression(
                                 R"(\.(safetensors|pth?(\.tar)?|bin|ckpt|gguf|np[yz]|h5|keras|onnx|msgpack|pt2)$)"));
    const std::string name = stem.toStdString() + "-" + std::string(suffix) + std::string(infoOf(target).extension);
    const bool isOnHost = ssh::isAddress(source);
    const std::string home = isOnHost ? ssh::parseAddress(source).host.locationOf("~") : QDir::homePath().toStdString();
    if (elsewhere) {
        return joinLocation(home, name);
    }
    const std::optional<std::string> run = runHolding(source);
    if (!run) {
        return joinLocation(parentOf(source), name);
    }
    const bool hasRoomBeside = *run != home && (isOnHost || QFileInfo(toQt(parentOf(*run))).isWritable());
    return joinLocation(hasRoomBeside ? parentOf(*run) : home, baseName(*run) + "-" + name);
}

} // namespace wscope::ui
