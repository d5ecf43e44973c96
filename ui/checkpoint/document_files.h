#pragma once

#include "core/edit/recipe.h"
#include "core/export/plan/options.h"

#include <QWidget>

namespace wscope::ui {

class Banner;
class Document;
class Loader;
class RecoveryOffer;
class SourceWatcher;

/// Keeps a document and the disk in step: saving, and reloading a source that has changed.
/// As a widget it is the banners that these need.
class DocumentFiles : public QWidget {
    Q_OBJECT

public:
    explicit DocumentFiles(Document& document);

    /// Over the source, after asking. Where its format cannot be written, this is saveAs.
    void save();
    void saveAs();
    /// The unsaved edits.
    void saveRecipe();
    /// Those that were saved too.
    void saveHistory();
    void applyRecipe();
    /// Opens the source again, and makes the unsaved edits anew on it.
    void reload();
    /// Asks if there are unsaved edits.
    bool mayClose();
    /// They will not be offered back.
    void forgetEdits();

private:
    /// Runs `proceed`, unless the result would not load and the user thinks better of it.
    void checkThen(void (DocumentFiles::*proceed)());
    void saveOverSource();
    void saveElsewhere();
    void write(ExportOptions options);
    /// `written` are the edits that the checkpoint there already holds. Those made since carry over.
    void reopen(const std::string& location, const Recipe& written);

    Document& m_document;
    SourceWatcher* m_watcher;
    Banner* m_notice;
    Loader* m_loader;
    RecoveryOffer* m_recovery;
};

} // namespace wscope::ui
