#include "ui/checkpoint/recovery_offer.h"

#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/document/recovery.h"

namespace wscope::ui {
namespace {

QString misfit(const Error& error)
{
    return "Your edits do not apply to the checkpoint as it now is: " + oneLine(error.cause()) + ".";
}

} // namespace

void askToSaveRecipe(QWidget* origin, const Recipe& recipe)
{
    saveAs(origin, "recipe.json", "Recipe (*.json)", [recipe](const Job&) { return recipeToJson(recipe); });
}

RecoveryOffer::RecoveryOffer(Document& document) : m_document(document), m_keptFor(document.location())
{
    connect(&document, &Document::snapshotChanged, this, [this] {
        if (m_keptFor != m_document.location()) {
            keepUnsavedEdits(std::exchange(m_keptFor, m_document.location()), {});
            setUnsavedEditsAside(m_keptFor);
            offer();
        }
        keepUnsavedEdits(m_keptFor, m_document.snapshot()->recipe);
    });
    setUnsavedEditsAside(m_keptFor);
    offer();
}

void RecoveryOffer::replay(const Recipe& edits)
{
    if (!edits.empty()) {
        m_document.apply(edits, {}, [this, edits](const Error& error) { setAside(edits, misfit(error)); });
    }
}

void RecoveryOffer::setAside(const Recipe& edits, const QString& why)
{
    keepUnsavedEdits(m_keptFor, edits);
    setUnsavedEditsAside(m_keptFor);
    keepUnsavedEdits(m_keptFor, m_document.snapshot()->recipe);
    offerWhatIsLeft(edits, why);
}

void RecoveryOffer::offer()
{
    const Recipe edits = editsSetAside(m_keptFor);
    if (edits.empty()) {
        hide();
        return;
    }
    say(Tone::Warning,
        "Weightscope has kept " + countText(edits.size(), "unsaved edit") + " to this checkpoint from before.");
    addButton("Restore", [this, edits] { restore(edits); });
    addButton("Discard", [this] { drop(); });
}

void RecoveryOffer::restore(const Recipe& edits)
{
    hide();
    m_document.apply(
        edits, [this] { drop(); }, [this, edits](const Error& error) { offerWhatIsLeft(edits, misfit(error)); });
}

void RecoveryOffer::offerWhatIsLeft(const Recipe& edits, const QString& why)
{
    say(Tone::Error, why);
    addButton("Make those that apply", [this, edits] { applyThoseThatFit(edits); });
    addButton("Save them as a recipe…", [this, edits] { askToSaveRecipe(this, edits); });
    addButton("Discard", [this] { drop(); });
}

void RecoveryOffer::applyThoseThatFit(const Recipe& edits)
{
    hide();
    const auto refused = std::make_shared<QStringList>();
    for (const Edit& edit : edits) {
        const auto finish = [this, refused, isLast = &edit == &edits.back()] {
            if (isLast) {
                drop();
            }
            if (isLast && !refused->isEmpty()) {
                say(Tone::Warning, "Left out: " + refused->join("; ") + ".");
                addCloseButton();
            }
        };
        m_document.apply({edit}, finish, [refused, finish, name = oneLine(describe(edit))](const Error&) {
            refused->append(name);
            finish();
        });
    }
}

void RecoveryOffer::drop()
{
    dropEditsSetAside(m_keptFor);
    offer();
}

} // namespace wscope::ui
