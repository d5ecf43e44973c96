#include "ui/checkpoint/editing/tensor_edits.h"

#include "core/base/numbers.h"
#include "ui/base/text.h"
#include "ui/widgets/location_box.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

QComboBox* addAxis(EditDialog* dialog, const QString& label, const Shape& shape, std::size_t chosen)
{
    QStringList axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        axes << QString("%1, of length %2").arg(axis).arg(integerText(shape[axis]));
    }
    QComboBox* box = dialog->addChoice(label, axes);
    box->setCurrentIndex(static_cast<int>(chosen));
    return box;
}

std::vector<std::int64_t> sizesIn(const QLineEdit* field)
{
    std::vector<std::int64_t> sizes;
    for (const QString& word : field->text().split(QRegularExpression(R"([\s,x×\[\]()]+)"), Qt::SkipEmptyParts)) {
        const auto size = parseInteger(word.toStdString());
        if (!size) {
            throw Error(ErrorKind::Invalid, "", "'" + word.toStdString() + "' is not a size",
                        "write a shape as 12, -1");
        }
        sizes.push_back(*size);
    }
    return sizes;
}

} // namespace

void askToCast(const EditTarget& target)
{
    QStringList names;
    for (const DTypeInfo& info : allDTypes()) {
        if (isFloat(info.dtype) || (isPlain(info.dtype) && target.scope.tensor())) {
            names << toQt(info.name);
        }
    }
    EditDialog* dialog = target.dialog("Change dtype", "Change");
    QComboBox* dtype = dialog->addChoice("Dtype", names);
    dtype->setCurrentText("bfloat16");
    const QCheckBox* clamp = dialog->addSwitch("Clamp values that do not fit, instead of refusing");
    dialog->runEdit([=, keys = target.keys()] {
        return edits::cast(keys, parseDType(dtype->currentText().toStdString()).value(), clamp->isChecked());
    });
}

void askToTranspose(const EditTarget& target)
{
    const Shape& shape = target.tensor().shape();
    EditDialog* dialog = target.dialog("Transpose", "Transpose");
    const QComboBox* first = addAxis(dialog, "Swap axis", shape, shape.size() - 2);
    const QComboBox* second = addAxis(dialog, "With axis", shape, shape.size() - 1);
    dialog->runEdit([=, key = target.tensor().key] {
        return edits::transpose(key, first->currentIndex(), second->currentIndex());
    });
}

void askToReshape(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Reshape", "Reshape");
    const QLineEdit* shape = dialog->addText("New shape", toQt(formatIndex(target.tensor().shape())));
    dialog->addNote("One size may be -1, which takes up the rest.");
    dialog->runEdit([=, key = target.tensor().key] { return edits::reshape(key, sizesIn(shape)); });
}

void askToSlice(const EditTarget& target)
{
    const Shape& shape = target.tensor().shape();
    EditDialog* dialog = target.dialog("Slice", "Slice");
    const QComboBox* axis = addAxis(dialog, "Axis", shape, 0);
    const QLineEdit* start = dialog->addText("Start", "0");
    const QLineEdit* stop = dialog->addText("Stop before", QString::number(shape.front()));
    dialog->runEdit([=, key = target.tensor().key] {
        return edits::slice(key, axis->currentIndex(), countIn(start), countIn(stop));
    });
}

void askToPad(const EditTarget& target)
{
    const Shape& shape = target.tensor().shape();
    EditDialog* dialog = target.dialog("Pad", "Pad");
    const QComboBox* axis = addAxis(dialog, "Axis", shape, 0);
    const QLineEdit* length = dialog->addText("New length", QString::number(shape.front()));
    const QLineEdit* value = dialog->addText("Fill with", "0");
    dialog->runEdit([=, key = target.tensor().key] {
        return edits::pad(key, axis->currentIndex(), countIn(length), numberIn(value));
    });
}

void askToTie(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Tie another key to this tensor", "Tie");
    const QLineEdit* other = dialog->addText("Other key", {}, "lm_head.weight");
    dialog->addNote("The other key will share this tensor's values. It need not exist yet.");
    dialog->runEdit([=, key = target.tensor().key] { return edits::tie(textIn(other), key); });
}

void askToImport(const EditTarget& target)
{
    const QString selected = target.scope.tensor() ? toQt(target.tensor().key) : QString();
    auto* dialog = new EditDialog(target.parent, target.document, "Add or replace a tensor", "Import");
    const LocationBox* source = dialog->addLocation("From");
    const QLineEdit* theirKey = dialog->addText("Its key there", selected, "Not needed for a .npy file");
    const QLineEdit* key = dialog->addText("Its key here", selected, "An existing key is replaced");
    dialog->runEdit([=] {
        const bool bare = source->location().ends_with(".npy");
        return edits::importTensor(textIn(key), locationIn(source), bare ? "" : textIn(theirKey));
    });
}

void askToBlend(const EditTarget& target)
{
    EditDialog* dialog = target.dialog("Blend with another checkpoint", "Blend");
    const LocationBox* other = dialog->addLocation("Other checkpoint");
    const QLineEdit* weight = dialog->addText("Its weight", "0.5");
    dialog->addNote("Each floating-point tensor becomes (1 − weight) × this + weight × other.");
    dialog->runEdit(
        [=, keys = target.scope.keys()] { return edits::blend(keys, locationIn(other), numberIn(weight)); });
}

void askToMergeLora(const EditTarget& target)
{
    auto* dialog = new EditDialog(target.parent, target.document, "Merge a LoRA adapter", "Merge");
    const LocationBox* adapter = dialog->addLocation("Adapter");
    dialog->addNote("A folder saved by PEFT, with its adapter_config.json.");
    dialog->runEdit([=] { return edits::mergeLora(locationIn(adapter)); });
}

} // namespace wscope::ui
