#include "ui/checkpoint/editing/value_edits.h"

#include "core/base/json.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

/// In the form that setValue reads back.
QString editableText(const Value& value)
{
    constexpr std::size_t whole = SIZE_MAX / 2;
    return toQt(value.isSequence() || value.isDict() ? toJson(value) : value.display(whole));
}

} // namespace

void askToFill(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Fill", "Fill");
    const QLineEdit* number = dialog->addText("With", "0");
    dialog->addNote("This sets every value. For a range, select it in the Values tab and type a number.");
    dialog->runEdit([=, key = target.tensor().key, shape = target.tensor().shape()] {
        return edits::fill(key, Shape(shape.size()), shape, textIn(number));
    });
}

void askToScale(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Scale", "Scale");
    const QLineEdit* factor = dialog->addText("Multiply by", "1");
    dialog->runEdit([=, keys = target.keys()] { return edits::scale(keys, numberIn(factor)); });
}

void askToClamp(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Clamp", "Clamp");
    const QLineEdit* low = dialog->addText("At least", {}, "No limit");
    const QLineEdit* high = dialog->addText("At most", {}, "No limit");
    dialog->runEdit(
        [=, keys = target.keys()] { return edits::clamp(keys, optionalNumberIn(low), optionalNumberIn(high)); });
}

void askToReplaceNotFinite(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Replace NaN and Inf", "Replace");
    const QLineEdit* nan = dialog->addText("NaN with", "0", "Leave as it is");
    const QLineEdit* inf = dialog->addText("Inf with", {}, "Leave as it is");
    const QLineEdit* negativeInf = dialog->addText("−Inf with", {}, "Leave as it is");
    dialog->runEdit([=, keys = target.keys()] {
        return edits::replaceNotFinite(keys, optionalNumberIn(nan), optionalNumberIn(inf),
                                       optionalNumberIn(negativeInf));
    });
}

void askToSetValue(QWidget* parent, Document& document, const PlainValue* value)
{
    auto* dialog = new EditDialog(parent, document, value != nullptr ? "Edit a value" : "Add a value", "Set");
    const QString before = value != nullptr ? editableText(value->value) : QString();
    const std::string key = value != nullptr ? value->key : "";
    const QLineEdit* newKey = value == nullptr ? dialog->addText("Key") : nullptr;
    if (value != nullptr) {
        dialog->addNote(
            dotted({oneLine(key), toQt(value->storedType.empty() ? value->value.typeName() : value->storedType)}));
    }
    std::function<std::string()> text;
    if (constexpr int longestLine = 70; before.size() > longestLine || before.contains('\n')) {
        auto* box = new QPlainTextEdit;
        box->setPlainText(before);
        box->setAccessibleName("Value");
        box->setFont(fixedFont());
        box->setTabChangesFocus(true);
        dialog->addWide(box);
        dialog->resize(780, 480);
        // toPlainText would turn no-break spaces into plain ones, and a chat template must keep every character.
        text = [box] { return box->document()->toRawText().replace(QChar::ParagraphSeparator, '\n').toStdString(); };
    } else {
        text = [line = dialog->addText("Value", before)] { return line->text().toStdString(); };
    }
    dialog->runEdit([=] { return edits::setValue(newKey != nullptr ? textIn(newKey) : key, text()); });
}

} // namespace wscope::ui
