#include "ui/pages/document_files.h"

#include "core/io/location.h"
#include "ui/document/document.h"
#include "ui/document/recovery.h"
#include "ui/document/source_watcher.h"
#include "ui/export/export_job.h"
#include "ui/support/locations.h"
#include "ui/support/recent.h"
#include "ui/support/saving.h"
#include "ui/support/text.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/widgets/question.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

void askToSaveRecipe(QWidget* origin, const Recipe& recipe)
{
    saveAs(origin, "recipe.json", "Recipe (*.json)", [recipe](const Job&) { return recipeToJson(recipe); });
}

} // namespace

DocumentFiles::DocumentFiles(Document& document)
    : m_document(document), m_watcher(new SourceWatcher(this)), m_notice(new Banner), m_loader(new Loader)
{
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_notice);
    layout->addWidget(m_loader);
    m_watcher->watch(document.original()->checkpoint);
    connect(m_watcher, &SourceWatcher::changed, this, [this](const Error& error) {
        m_notice->say(Tone::Warning, "The checkpoint has changed on disk since it was opened (" +
                                         oneLine(baseName(error.where())) + "). What is shown may be out of date.");
        m_notice->addButton("Reload", [this] { reload(); });
    });
    connect(&document, &Document::snapshotChanged, this, [this] {
        if (!m_keptFor.empty() && m_keptFor != m_document.location()) {
            keepUnsavedEdits(m_keptFor, {});
        }
        m_keptFor = m_document.location();
        keepUnsavedEdits(m_keptFor, m_document.snapshot()->recipe);
    });
    offerRecovery();
}

void DocumentFiles::save()
{
    SaveFormat format = saveFormatOf(*m_document.snapshot()->checkpoint);
    if (!format.isSourceFormat || isRemote(m_document.location())) {
        saveAs();
        return;
    }
    if (confirm(this, "Save over " + shortLocation(m_document.location()) + "?",
                "The original will be replaced. If saving fails, it stays as it is.", "&Save over it")) {
        format.options.output = m_document.location();
        format.options.overwrite = true;
        write(std::move(format.options));
    }
}

void DocumentFiles::saveAs()
{
    SaveFormat format = saveFormatOf(*m_document.snapshot()->checkpoint);
    const TargetInfo& target = infoOf(format.options.target);
    if (!format.isSourceFormat &&
        !confirm(this, "Save in another format?", oneLine(format.explanation), "Choose &where…")) {
        return;
    }
    const QString path = QFileDialog::getSaveFileName(
        this, "Save as: " + toQt(target.label), toQt(suggestedOutput(m_document.location(), "edited", target.target)));
    if (!path.isEmpty()) {
        format.options.output = path.toStdString();
        format.options.overwrite = QFileInfo(path).isFile(); // The file dialog has asked.
        write(std::move(format.options));
    }
}

void DocumentFiles::saveRecipe()
{
    askToSaveRecipe(this, m_document.snapshot()->recipe);
}

void DocumentFiles::applyRecipe()
{
    const std::string path =
        QFileDialog::getOpenFileName(this, "Apply a recipe", saveFolder(), "Recipe (*.json)").toStdString();
    if (!path.empty()) {
        m_loader->load(
            "Reading the recipe", [path](const Job&) { return loadRecipe(path); },
            [this](Recipe recipe) { m_document.apply(std::move(recipe)); });
    }
}

void DocumentFiles::reload()
{
    reopen(m_document.location(), m_document.snapshot()->recipe);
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
    if (m_document.isEdited()) { // Otherwise any that are kept are from a crash, and still on offer.
        keepUnsavedEdits(m_document.location(), {});
    }
}

void DocumentFiles::write(ExportOptions options)
{
    const SnapshotPtr saved = m_document.snapshot();
    JobRequest request = exportJob("Save", saved->checkpoint, options);
    request.output.clear(); // This very page will show it.
    request.succeeded = [self = QPointer(this), saved, output = std::move(options.output)] {
        rememberLocation(output);
        if (self) {
            const Recipe& now = self->m_document.snapshot()->recipe;
            const auto written = static_cast<std::ptrdiff_t>(std::min(saved->recipe.size(), now.size()));
            self->reopen(output, Recipe(now.begin() + written, now.end())); // Edits made while saving carry over.
        }
    };
    JobQueue::of(this).add(std::move(request));
}

void DocumentFiles::reopen(const std::string& location, const Recipe& edits)
{
    m_watcher->watch(nullptr);
    m_notice->hide();
    m_loader->load(
        "Opening again", [location](const Job& job) { return openSnapshot(location, job); },
        [this, edits](SnapshotPtr opened) {
            m_watcher->watch(opened->checkpoint);
            m_document.reset(std::move(opened));
            if (!edits.empty()) {
                m_document.apply(edits, {}, [this, edits](const Error& error) {
                    m_notice->say(Tone::Error,
                                  "Your edits do not apply to the checkpoint as it now is. " + describe(error));
                    m_notice->addButton("Save them as a recipe…", [this, edits] { askToSaveRecipe(this, edits); });
                    m_notice->addCloseButton();
                });
            }
        });
}

void DocumentFiles::offerRecovery()
{
    const Recipe edits = unsavedEditsOf(m_document.location());
    if (edits.empty()) {
        return;
    }
    m_notice->say(Tone::Warning,
                  "Weightscope last closed with " + countText(edits.size(), "unsaved edit") + " to this checkpoint.");
    m_notice->addButton("Restore", [this, edits] { m_document.apply(edits, [this] { m_notice->hide(); }); });
    m_notice->addButton("Discard", [this] {
        keepUnsavedEdits(m_document.location(), m_document.snapshot()->recipe);
        m_notice->hide();
    });
}

} // namespace wscope::ui
