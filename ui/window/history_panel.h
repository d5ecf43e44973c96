#pragma once

#include <QPointer>
#include <QWidget>

class QListWidget;
class QUndoView;

namespace wscope::ui {

class Document;

/// The edits that can be undone, beside those that earlier saves have written.
class HistoryPanel : public QWidget {
    Q_OBJECT

public:
    HistoryPanel();

    /// May be null.
    void setDocument(Document* document);

private:
    void showSaved();

    QPointer<Document> m_document;
    QWidget* m_savedPart;
    QListWidget* m_saved;
    QUndoView* m_unsaved;
};

} // namespace wscope::ui
