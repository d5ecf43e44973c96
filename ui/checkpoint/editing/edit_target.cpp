#include "ui/checkpoint/editing/edit_target.h"

#include "core/checkpoint/encoding.h"
#include "ui/base/text.h"

namespace wscope::ui {

edits::Keys EditTarget::keys() const
{
    edits::Keys selected = scope.keys();
    return selected.empty() ? edits::Keys{""} : selected;
}

EditDialog* EditTarget::dialog(const QString& title, const QString& verb) const
{
    auto* made = new EditDialog(parent, document, title, verb);
    if (scope.tensor()) {
        made->addNote(
            dotted({oneLine(logicalKeyOf(tensor())), typeText(tensor()), shapeText(logicalShapeOf(tensor()))}));
    } else if (const edits::Keys selected = scope.keys(); selected.size() > 1) {
        made->addNote("The " + countText(selected.size(), "selected key"));
    } else {
        made->addNote(selected.empty() ? "The whole checkpoint" : "All under " + oneLine(selected.front()));
    }
    return made;
}

} // namespace wscope::ui
