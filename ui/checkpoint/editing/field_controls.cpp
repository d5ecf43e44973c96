#include "ui/checkpoint/editing/field_controls.h"

#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "ui/base/text.h"
#include "ui/widgets/location_box.h"

#include <QCheckBox>
#include <QComboBox>
#include <QRegularExpression>

namespace wscope::ui {
namespace {

std::string selectedKey(const Scope& scope)
{
    return std::string((*scope.tree)[scope.nodes.front()].key);
}

QString initialText(const EditField& field, EditNeeds needs, const EditTarget& target)
{
    if (field.initial == "{key}") {
        return target.scope.tensor() || needs == EditNeeds::OneKey ? toQt(selectedKey(target.scope)) : QString();
    }
    if (field.initial == "{shape}") {
        return toQt(formatIndex(logicalShapeOf(target.tensor())));
    }
    if (field.initial == "{origin}") {
        return toQt(formatIndex(Shape(logicalShapeOf(target.tensor()).size())));
    }
    return field.initial == "{length}" ? QString::number(logicalShapeOf(target.tensor()).front()) : toQt(field.initial);
}

Value sizesIn(const QString& text)
{
    Value::Items sizes;
    for (const QString& word : text.split(QRegularExpression(R"([\s,x×\[\]()]+)"), Qt::SkipEmptyParts)) {
        const auto size = parseInteger(word.toStdString());
        if (!size) {
            throw Error(ErrorKind::Invalid, "", "'" + word.toStdString() + "' is not a size",
                        "write a shape as 12, -1");
        }
        sizes.emplace_back(*size);
    }
    return Value::list(std::move(sizes));
}

Value listOfKeys(const std::vector<std::string>& keys)
{
    return Value::list(Value::Items(keys.begin(), keys.end()));
}

FieldReader addAxis(FormDialog& dialog, const QString& label, const Shape& shape, int chosen)
{
    QStringList axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        axes << QString("%1, of length %2").arg(axis).arg(integerText(shape[axis]));
    }
    QComboBox* box = dialog.addChoice(label, axes);
    box->setCurrentIndex(chosen < 0 ? box->count() + chosen : chosen);
    return [box] { return box->currentIndex(); };
}

/// Integer dtypes are offered only for one tensor, because a cast of a group changes only its floats.
FieldReader addDType(FormDialog& dialog, const QString& label, const QString& chosen, bool withIntegers)
{
    QStringList names;
    for (const DTypeInfo& info : allDTypes()) {
        if (isFloat(info.dtype) || (isPlain(info.dtype) && withIntegers)) {
            names << toQt(info.name);
        }
    }
    QComboBox* box = dialog.addChoice(label, names);
    box->setCurrentText(chosen);
    return [box] { return box->currentText().toStdString(); };
}

Value valueIn(const QLineEdit* line, const EditField& field, const FormDialog& dialog)
{
    if (field.isOptional && textIn(line).empty()) {
        return {};
    }
    switch (field.type) {
    case FieldType::Size:
        return countIn(line);
    case FieldType::Number:
        return numberIn(line);
    case FieldType::Sizes:
    case FieldType::NewShape:
        return sizesIn(line->text());
    case FieldType::Keys:
        return listOfKeys(wordsIn(line));
    case FieldType::KeyInFile: // A .npy file has no keys, and the field may still hold the selected one.
        return dialog.findChild<LocationBox*>()->location().ends_with(".npy") ? "" : textIn(line);
    case FieldType::Text:
        return line->text().toStdString();
    default:
        return textIn(line);
    }
}

} // namespace

FieldReader addControl(FormDialog& dialog, const EditField& field, EditNeeds needs, const EditTarget& target)
{
    const QString label = toQt(field.label);
    const QString initial = initialText(field, needs, target);
    switch (field.type) {
    case FieldType::Axis:
        return addAxis(dialog, label, logicalShapeOf(target.tensor()), initial.toInt());
    case FieldType::DTypeName:
        return addDType(dialog, label, initial, target.scope.tensor().has_value());
    case FieldType::Flag:
        return [box = dialog.addSwitch(label)] { return box->isChecked(); };
    case FieldType::Path:
        return [box = dialog.addLocation(label)] { return locationIn(box); };
    case FieldType::Rule: {
        const QLineEdit* pattern = dialog.addText(label, initial, toQt(field.placeholder));
        const QLineEdit* replacement = dialog.addText("Replace with", {}, R"(With \1 for groups: layers.\1)");
        return [=] { return requiredText(pattern) + "=>" + textIn(replacement); };
    }
    default:
        return [line = dialog.addText(label, initial, toQt(field.placeholder)), &field, &dialog] {
            return valueIn(line, field, dialog);
        };
    }
}

Value selectedValue(const EditField& field, const EditTarget& target)
{
    switch (field.type) {
    case FieldType::Keys:
        return listOfKeys(target.keys());
    case FieldType::Sizes:
        return sizesIn(initialText(field, EditNeeds::Tensor, target));
    default:
        return selectedKey(target.scope);
    }
}

std::string requiredText(const QLineEdit* field)
{
    if (textIn(field).empty()) {
        throw Error(ErrorKind::Invalid, "", "fill in “" + field->accessibleName().toStdString() + "”");
    }
    return textIn(field);
}

} // namespace wscope::ui
