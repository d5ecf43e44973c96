#include "ui/window/history_panel.h"

#include "ui/base/text.h"
#include "ui/checkpoint/recovery_offer.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"

#include <QListWidget>
#include <QPushButton>
#include <QUndoView>

namespace wscope::ui {

HistoryPanel::HistoryPanel() : m_savedPart(new QWidget), m_saved(new QListWidget), m_unsaved(new QUndoView)
{
    m_unsaved->setEmptyLabel("As it is on disk");
    m_unsaved->setAccessibleName("History");
    m_saved->setAccessibleName("Saved edits");
    for (QListView* list : std::initializer_list<QListView*>{m_saved, m_unsaved}) {
        list->setSpacing(3);
    }
    QPushButton* save = pushButton("Save as a recipe…", this, [this] { askToSaveRecipe(this, m_document->history()); });
    QVBoxLayout* caption = column(nullptr, {12, 6, 8, 6}, 6);
    caption->addWidget(plainLabel("Already saved", Tone::Muted));
    caption->addWidget(save);
    caption->addStretch();
    QHBoxLayout* saved = row({m_saved});
    saved->insertLayout(0, caption);
    m_savedPart->setLayout(saved);
    QHBoxLayout* halves = row({m_savedPart, m_unsaved});
    halves->setStretch(0, 3);
    halves->setStretch(1, 2);
    setLayout(halves);
    setFocusProxy(m_unsaved);
    showSaved();
}

void HistoryPanel::setDocument(Document* document)
{
    if (m_document) {
        m_document->disconnect(this);
    }
    m_document = document;
    m_unsaved->setStack(document != nullptr ? &document->undoStack() : nullptr);
    if (document != nullptr) {
        connect(document, &Document::reopened, this, &HistoryPanel::showSaved);
    }
    showSaved();
}

void HistoryPanel::showSaved()
{
    m_saved->clear();
    for (const Edit& edit : m_document ? m_document->savedEdits() : Recipe()) {
        m_saved->addItem(oneLine(describe(edit)));
    }
    m_savedPart->setVisible(m_saved->count() > 0);
}

} // namespace wscope::ui
