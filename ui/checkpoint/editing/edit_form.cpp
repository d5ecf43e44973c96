#include "ui/checkpoint/editing/edit_form.h"

#include "core/checkpoint/encoding.h"
#include "ui/base/text.h"
#include "ui/checkpoint/editing/field_controls.h"
#include "ui/checkpoint/editing/surgery_forms.h"
#include "ui/document/document.h"

#include <QComboBox>
#include <QLineEdit>
#include <algorithm>
#include <map>
#include <numeric>

namespace wscope::ui {
namespace {

/// Stripping and adding a prefix share one form, which starts from the selected group.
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

bool isAskedFor(const EditField& field)
{
    return !field.label.empty();
}

/// The positions of the fields as the form shows them. A file comes first, since the other answers depend on it.
std::vector<std::size_t> formOrder(const EditKind& kind)
{
    std::vector<std::size_t> order(kind.fields.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::rotate(
        order, std::ranges::find_if(order, [&](std::size_t i) { return kind.fields[i].type == FieldType::Path; }));
    return order;
}

Edit editFrom(const EditKind& kind, const std::vector<FieldReader>& readers)
{
    std::vector<Value> values;
    std::ranges::transform(readers, std::back_inserter(values), [](const FieldReader& read) { return read(); });
    return editOf(kind, std::move(values));
}

} // namespace

bool suits(EditNeeds needs, const Scope& scope)
{
    const auto hasAxes = [&](std::size_t axes) {
        return scope.tensor() && logicalShapeOf(scope.snapshot->tensor(*scope.tensor())).size() >= axes;
    };
    // A filter that leaves nothing gives no keys, which must not be taken for all of them.
    if (!scope.tree || (scope.isFiltered() && scope.tree->size() <= 1)) {
        return false;
    }
    switch (needs) {
    case EditNeeds::Nothing:
        return true;
    case EditNeeds::SomeKeys:
        return !scope.isWhole() || scope.isFiltered();
    case EditNeeds::OneKey:
        return !scope.isWhole() && scope.nodes.size() == 1 &&
               (scope.group() || (*scope.tree)[scope.nodes.front()].kind == KeyTree::Kind::Leaf);
    case EditNeeds::Tensor:
        return hasAxes(0);
    case EditNeeds::OneAxis:
        return hasAxes(1);
    case EditNeeds::TwoAxes:
        return hasAxes(2);
    }
    return false;
}

void askToEdit(const EditKind& kind, const EditTarget& target)
{
    static const std::map<std::string_view, void (*)(const EditTarget&)> ownForms{
        {"strip_prefix", askToChangePrefix}, {"keep_layers", askToKeepLayers},
        {"keep_experts", askToKeepExperts},  {"resize_vocabulary", askToResizeVocabulary},
        {"merge_lora", askToMergeAdapter},
    };
    if (const auto own = ownForms.find(kind.name); own != ownForms.end()) {
        own->second(target);
        return;
    }
    EditDialog* dialog = nullptr;
    if (std::ranges::any_of(kind.fields, isAskedFor)) {
        const QString title = toQt(kind.form.title);
        const QString verb = toQt(kind.form.verb);
        const bool usesSelection = !std::ranges::all_of(kind.fields, isAskedFor);
        dialog =
            usesSelection ? target.dialog(title, verb) : new EditDialog(target.parent, target.document, title, verb);
    }
    std::vector<FieldReader> readers(kind.fields.size());
    for (const std::size_t i : formOrder(kind)) {
        const EditField& field = kind.fields[i];
        if (isAskedFor(field)) {
            readers[i] = addControl(*dialog, field, kind.form.needs, target);
        } else {
            readers[i] = [value = selectedValue(field, target)] { return value; };
        }
    }
    if (dialog == nullptr) {
        target.document.apply({editFrom(kind, readers)});
        return;
    }
    if (!kind.form.note.empty()) {
        dialog->addNote(toQt(kind.form.note));
    }
    const auto build = [&kind, readers] { return editFrom(kind, readers); };
    if (kind.renamer != nullptr) {
        dialog->runRename(build);
    } else {
        dialog->runEdit(build);
    }
}

} // namespace wscope::ui
