#pragma once

#include "core/base/error.h"
#include "core/kernels/dtype.h"
#include "core/tensor/shape.h"

#include <QString>
#include <QStringList>

/// Core's words and numbers as Qt strings.
namespace wscope {
struct Tensor;
} // namespace wscope

namespace wscope::ui {

QString toQt(std::string_view text);
QStringList toQtList(const std::vector<std::string_view>& texts);
/// Text from a file, for one line: control characters become visible.
QString oneLine(std::string_view text);
/// The same, but line breaks and tabs stay what they are.
QString manyLines(std::string_view text);
/// Qt reads a tooltip as HTML if it looks like HTML. This one shows `text` as it is.
QString plainToolTip(const QString& text);
/// For a tab, button or menu, where "&" would mark a shortcut.
QString withoutMnemonic(QString text);
/// Qt takes "[*]" in a window's title for a placeholder.
QString plainWindowTitle(QString text);
/// With a capital and a full stop.
QString sentence(std::string_view clause);
/// The parts that are not empty, between middle dots.
QString dotted(QStringList parts);
/// The cause and the remedy as sentences, after the name of the file.
QString describe(const Error& error);
/// With the home folder as "~", and otherwise exact.
QString typedLocation(std::string_view location);
/// The same, for one line.
QString shortLocation(std::string_view location);
/// Quoted so that a POSIX shell takes each argument literally.
QString wscopeCommand(const std::vector<std::string>& arguments);

/// With a typographic minus.
QString numberText(double value, int digits = 4);
QString bytesText(std::uint64_t bytes);
QString integerText(std::uint64_t value);
QString countText(std::uint64_t count, std::string_view noun);
QString shapeText(const Shape& shape);
/// True for a tensor in a missing shard, whose dtype and shape are unknown. It must not be shown as a scalar.
bool isOnlyAKey(DType dtype, const Shape& shape);
/// For the narrow columns of a list.
QString dtypeCell(const Tensor& tensor);
QString shapeCell(const Tensor& tensor);
/// A quantized weight's scheme, or else the dtype's full name.
QString typeText(const Tensor& tensor);

} // namespace wscope::ui
