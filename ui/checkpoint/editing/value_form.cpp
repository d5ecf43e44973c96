#include "ui/checkpoint/editing/value_form.h"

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
