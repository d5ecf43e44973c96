#pragma once

#include "core/edit/edits.h"
#include "ui/checkpoint/editing/edit_dialog.h"
#include "ui/keys/scope.h"

namespace wscope::ui {

/// What an edit is asked for: a document, and the rows selected in it.
struct EditTarget {
    QWidget* parent;
    Document& document;
    Scope scope;

    /// With the whole checkpoint selected, the one empty key that everything is under.
    edits::Keys keys() const;
    /// The one tensor that is selected.
    const Tensor& tensor() const { return scope.snapshot->tensor(scope.tensor().value()); }
    /// A dialog that starts by saying what is selected.
    EditDialog* dialog(const QString& title, const QString& verb) const;
};

} // namespace wscope::ui
