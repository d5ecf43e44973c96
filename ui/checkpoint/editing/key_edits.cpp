#include "ui/checkpoint/editing/key_edits.h"

#include "ui/base/text.h"

#include <QComboBox>
#include <QLineEdit>

namespace wscope::ui {
namespace {

std::string requiredText(const QLineEdit* field)
{
    if (textIn(field).empty()) {
        throw Error(ErrorKind::Invalid, "", "fill in “" + field->accessibleName().toStdString() + "”");
    }
    return textIn(field);
}

} // namespace

void askToRenameByPattern(const EditTarget& target)
{
    auto* dialog = new EditDialog(target.parent, target.document, "Rename by pattern", "Rename");
    const QLineEdit* pattern = dialog->addText("Find", {}, R"(A regular expression: ^h\.(\d+))");
    const QLineEdit* replacement = dialog->addText("Replace with", {}, R"(With \1 for groups: layers.\1)");
    dialog->runRename([=] { return edits::renameByRule(requiredText(pattern) + "=>" + textIn(replacement)); });
}

void askToChangePrefix(const EditTarget& target)
{
    const std::string group = target.scope.group().value_or("");
    auto* dialog = new EditDialog(target.parent, target.document, "Strip or add a prefix", "Rename");
    const QLineEdit* prefix = dialog->addText("Prefix", group.empty() ? QString() : toQt(group) + ".", "model.");
    const QComboBox* action = dialog->addChoice("Action", {"Strip it", "Add it"});
    dialog->runRename([=] {
        return action->currentIndex() == 0 ? edits::stripPrefix(requiredText(prefix))
                                           : edits::addPrefix(requiredText(prefix));
    });
}

void askToMove(const EditTarget& target)
{
    const std::string from((*target.scope.tree)[target.scope.nodes.front()].key);
    EditDialog* dialog = target.dialog("Move", "Move");
    const QLineEdit* to = dialog->addText("New key", toQt(from));
    dialog->runRename([=] { return edits::rename(from, textIn(to)); });
}

} // namespace wscope::ui
