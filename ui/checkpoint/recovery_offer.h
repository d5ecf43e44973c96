#pragma once

#include "core/edit/recipe.h"
#include "ui/widgets/banner.h"

namespace wscope::ui {

class Document;

void askToSaveRecipe(QWidget* origin, const Recipe& recipe);

/// Keeps a document's unsaved edits on disk, and offers back those that a crash or a reload has left over.
class RecoveryOffer : public Banner {
    Q_OBJECT

public:
    explicit RecoveryOffer(Document& document);

    /// Makes edits again on a checkpoint that was opened anew. If they do not apply, they stay on offer.
    void replay(const Recipe& edits);
    /// For edits that cannot be replayed at all.
    void setAside(const Recipe& edits, const QString& why);

private:
    void offer();
    void restore(const Recipe& edits);
    void offerWhatIsLeft(const Recipe& edits, const QString& why);
    void applyThoseThatFit(const Recipe& edits);
    void drop();

    Document& m_document;
    std::string m_keptFor; // the location under which the present edits are kept
};

} // namespace wscope::ui
