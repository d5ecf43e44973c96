#include "ui/checkpoint/document_files.h"

#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "core/service/editing.h"
#include "ui/base/locations.h"
#include "ui/base/recent.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/checkpoint/recovery_offer.h"
#include "ui/document/document.h"
#include "ui/document/recovery.h"
#include "ui/document/source_watcher.h"
#include "ui/export/export_job.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/question.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

bool startsWith(const Recipe& recipe, const Recipe& front)
{
    return std::ranges::mismatch(recipe, front).in2 == front.end();
}

} // namespace

DocumentFiles::DocumentFiles(Document& document)
    : m_document(document), m_watcher(new SourceWatcher(this)), m_notice(new Banner), m_loader(new Loader),
      m_recovery(new RecoveryOffer(document))
{
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_notice);
    layout->addWidget(m_recovery);
    layout->addWidget(m_loader);
    m_watcher->watch(document.original());
    connect(m_watcher, &SourceWatcher::changed, this, [this](const Error& error) {
        if (error.kind() == ErrorKind::Io && ssh::isAddress(m_document.location())) {
            m_notice->say(Tone::Warning, describe(error) + " Your edits are kept.");
            m_notice->addButton("Reconnect", [this] {
                m_notice->hide();
                m_watcher->watch(m_document.original());
                m_document.startScan();
            });
            return;
        }
        m_notice->say(Tone::Warning, "The checkpoint has changed on disk since it was opened (" +
                                         oneLine(baseName(error.where())) + "). What is shown may be out of date.");
        m_notice->addButton("Reload", [this] { reload(); });
    });
}

void DocumentFiles::save()
{
    checkThen(&DocumentFiles::saveOverSource);
}

void DocumentFiles::saveAs()
{
    checkThen(&DocumentFiles::saveElsewhere);
}

void DocumentFiles::checkThen(void (DocumentFiles::*proceed)())
{
    const std::vector<Finding> faults = service::loadFaultsIn(*m_document.findings());
    if (faults.empty()) {
        (this->*proceed)();
        return;
    }
    const std::optional<Edit> repair = firstRepairOf(faults, *m_document.snapshot()->checkpoint);
    QString detail = faultsText(faults);
    QStringList verbs{"Save &anyway"};
    if (repair) {
        detail += "\n\nThe repair: " + oneLine(describe(*repair)) + ".";
        verbs << "&Repair and save";
    }
    const std::optional<qsizetype> answer = ask(this, "This would not load as it is.", detail, verbs);
    if (answer == 0) {
        (this->*proceed)();
    } else if (answer) {
        m_document.apply({*repair},
                         [this, proceed] { QTimer::singleShot(0, this, [this, proceed] { checkThen(proceed); }); });
    }
}

void DocumentFiles::saveHistory()
{
    askToSaveRecipe(this, m_document.history());
}

void DocumentFiles::saveOverSource()
{
    SaveFormat format = saveFormatOf(*m_document.snapshot()->checkpoint);
    if (!format.isSourceFormat || service::needsDownload(*m_document.original())) {
        saveElsewhere();
        return;
    }
    if (confirm(this, "Save over " + shortLocation(m_document.location()) + "?",
                "The original will be replaced. If saving fails, it stays as it is.", "&Save over it")) {
        format.options.output = m_document.location();
        format.options.overwrite = true;
        write(std::move(format.options));
    }
}

void DocumentFiles::saveElsewhere()
{
    SaveFormat format = saveFormatOf(*m_document.snapshot()->checkpoint);
    const TargetInfo& target = infoOf(format.options.target);
    if (!format.isSourceFormat &&
        !confirm(this, "Save in another format?", oneLine(format.explanation), "Choose &where…")) {
        return;
    }
    const QString path = QFileDialog::getSaveFileName(
        this, "Save as: " + toQt(target.label), toQt(suggestedOutput(m_document.location(), "edited", target.target)));
    if (path.isEmpty()) {
        return;
    }
    format.options.output = path.toStdString();
    format.options.overwrite = QFileInfo(path).isFile(); // The file dialog has asked.
    if (const TargetInfo& named = infoOf(targetFor(format.options.output));
        !named.isFolder() && named.target != target.target) {
        if (!confirm(
                this, "Save as a " + toQt(named.label) + "?",
                "The name asks for that format. Whatever it cannot hold is left out; Export lists that beforehand.",
                "Save in that &format")) {
            return;
        }
        format.options.target = named.target;
    }
    write(std::move(format.options));
}

void DocumentFiles::saveRecipe()
{
    askToSaveRecipe(this, m_document.snapshot()->recipe);
}

void DocumentFiles::applyRecipe()
{
    const std::string path =
        QFileDialog::getOpenFileName(this, "Apply a recipe", saveFolder(), "Recipe (*.json);;All files (*)")
            .toStdString();
    if (!path.empty()) {
        m_loader->load(
            "Reading the recipe", [path](const Job&) { return loadRecipe(path); },
            [this](Recipe recipe) { m_document.apply(std::move(recipe)); });
    }
}

void DocumentFiles::reload()
{
    reopen(m_document.location(), {});
}

bool DocumentFiles::mayClose()
{
    if (!m_document.isEdited()) {
        return true;
    }
    enum Answer { SaveAs, Discard };
    const auto answer = ask(this, "Close " + oneLine(titleOf(m_document.location())) + " without saving?",
                            "It has " + countText(m_document.snapshot()->recipe.size(), "unsaved edit") + ".",
                            {"&Save As…", "&Discard the edits"});
    if (answer == SaveAs) {
        saveAs(); // The page stays, since saving takes time and may fail.
    }
    return answer == Discard;
}

void DocumentFiles::forgetEdits()
{
    keepUnsavedEdits(m_document.location(), {});
}

void DocumentFiles::write(ExportOptions options)
{
    const SnapshotPtr saved = m_document.snapshot();
    JobRequest request = exportJob("Save", saved->checkpoint, options);
    request.output.clear(); // The job needs no Open button, since this page will show the saved file.
    request.succeeded = [self = QPointer(this), saved, output = std::move(options.output)] {
        rememberLocation(output);
        if (!self) {
            return;
        }
        if (output == self->m_document.location() || startsWith(self->m_document.snapshot()->recipe, saved->recipe)) {
            self->reopen(output, saved->recipe);
        } else {
            self->m_notice->say(
                Tone::Warning,
                shortLocation(output) +
                    " holds edits that you undid while it was being saved, so this tab stays on its source.");
            self->m_notice->addCloseButton();
        }
    };
    JobQueue::of(this).add(std::move(request));
}

void DocumentFiles::reopen(const std::string& location, const Recipe& written)
{
    m_watcher->watch(nullptr);
    m_notice->hide();
    m_loader->load(
        "Opening again", [location](const Job& job) { return service::openSnapshot(location, job); },
        [this, written](const SnapshotPtr& opened) {
            const Recipe now = m_document.snapshot()->recipe;
            const Recipe since(std::ranges::mismatch(now, written).in1, now.end());
            m_watcher->watch(opened->checkpoint);
            m_document.reset(opened, written);
            const QString undone = "The saved file holds edits that you undid while it was being written.";
            if (startsWith(now, written)) {
                m_recovery->replay(since);
            } else if (!since.empty()) {
                m_recovery->setAside(since, undone + " Your later edits are not made.");
            } else {
                m_notice->say(Tone::Warning, undone);
                m_notice->addCloseButton();
            }
        });
}

} // namespace wscope::ui
