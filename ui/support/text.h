#pragma once

#include "core/base/error.h"
#include "core/model/shape.h"

#include <QString>
#include <QStringList>

/// Core's words and numbers as Qt strings.
namespace wscope::ui {

QString toQt(std::string_view text);
/// Text from a file, for one line: control characters become visible.
QString oneLine(std::string_view text);
/// Qt reads a tooltip as HTML if it looks like HTML. This one shows `text` as it is.
QString plainToolTip(const QString& text);
/// For a tab, button or menu, where "&" would mark a shortcut.
QString withoutMnemonic(QString text);
/// With a capital and a full stop.
QString sentence(std::string_view clause);
/// The parts that are not empty, between middle dots.
QString dotted(QStringList parts);
/// The cause and the remedy as sentences, after the name of the file.
QString describe(const Error& error);
/// With the home folder as "~".
QString shortLocation(std::string_view location);
/// Words that a POSIX shell takes literally.
QString shellCommand(const std::vector<std::string>& words);

/// With a typographic minus.
QString numberText(double value, int digits = 4);
QString bytesText(std::uint64_t bytes);
QString integerText(std::uint64_t value);
QString countText(std::uint64_t count, std::string_view noun);
QString shapeText(const Shape& shape);

} // namespace wscope::ui
