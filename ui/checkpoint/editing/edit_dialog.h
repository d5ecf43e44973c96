#pragma once

#include "core/edit/edit.h"
#include "ui/base/task.h"
#include "ui/widgets/form_dialog.h"

class QLabel;

namespace wscope::ui {

class Document;
class ListTableModel;

/// A form that makes one edit. If the edit is refused, the form stays open and says why.
class EditDialog : public FormDialog {
    Q_OBJECT

public:
    /// Reads the fields. It may throw an Error.
    using Build = std::function<Edit()>;

    EditDialog(QWidget* parent, Document& document, const QString& title, const QString& verb);

    void runEdit(Build build);
    /// With a live table of the keys before and after, and of those that would collide.
    void runRename(Build build);
    /// Cancels the edit if it is being made.
    void reject() override;

private:
    void preview(const Build& build);
    void showPreview(const std::shared_ptr<const RenamePreview>& preview);

    Document& m_document;
    bool m_applying = false;
    QLabel* m_count = nullptr;
    ListTableModel* m_renames = nullptr;
    Task m_previewing;
};

} // namespace wscope::ui
