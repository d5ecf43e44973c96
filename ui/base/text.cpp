#include "ui/base/text.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"

#include <QDir>

namespace wscope::ui {

QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QStringList toQtList(const std::vector<std::string_view>& texts)
{
    QStringList list;
    std::ranges::transform(texts, std::back_inserter(list), toQt);
    return list;
}

QString oneLine(std::string_view text)
{
    // Laying out a longer line stalls the window, and no view has room for it.
    constexpr std::size_t mostAtEachEnd = 2000;
    if (text.size() > 3 * mostAtEachEnd) {
        return oneLine(text.substr(0, mostAtEachEnd)) + "…" + oneLine(text.substr(text.size() - mostAtEachEnd));
    }
    return toQt(printable(text));
}

QString manyLines(std::string_view text)
{
    std::string shown;
    for (std::size_t end = 0; (end = text.find_first_of("\r\n\t")) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
        shown += printable(text.substr(0, end)) + text[end];
    }
    return toQt(shown + printable(text));
}

QString plainToolTip(const QString& text)
{
    constexpr qsizetype wrapFrom = 80;
    const QString wrapping = text.size() < wrapFrom ? "pre" : "pre-wrap";
    return text.isEmpty() ? text : "<p style='white-space:" + wrapping + "'>" + text.toHtmlEscaped() + "</p>";
}

QString withoutMnemonic(QString text)
{
    return text.replace('&', "&&");
}

QString plainWindowTitle(QString text)
{
    return text.replace("[*]", "[*][*]");
}

QString sentence(std::string_view clause)
{
    QString text = oneLine(clause);
    if (!text.isEmpty()) {
        text[0] = text[0].toUpper();
        text += text.endsWith('.') ? "" : ".";
    }
    return text;
}

QString dotted(QStringList parts)
{
    parts.removeAll(QString());
    return parts.join(" · ");
}

QString describe(const Error& error)
{
    const QString cause = error.where().empty() ? sentence(error.cause())
                                                : shortLocation(error.where()) + ": " + oneLine(error.cause()) + ".";
    return (cause + " " + sentence(error.remedy())).trimmed();
}

QString typedLocation(std::string_view location)
{
    const QString text = toQt(location);
    const QString home = QDir::homePath();
    return text.startsWith(home + "/") ? "~" + text.mid(home.size()) : text;
}

QString shortLocation(std::string_view location)
{
    return typedLocation(printable(location));
}

QString wscopeCommand(const std::vector<std::string>& arguments)
{
    QStringList quoted{"wscope"};
    for (const std::string& word : arguments) {
        quoted << toQt(shellWord(word));
    }
    return quoted.join(' ');
}

QString numberText(double value, int digits)
{
    return toQt(formatNumber(value, digits)).replace('-', u'−');
}

QString bytesText(std::uint64_t bytes)
{
    return toQt(formatBytes(bytes));
}

QString integerText(std::uint64_t value)
{
    return toQt(formatInteger(value));
}

QString countText(std::uint64_t count, std::string_view noun)
{
    return toQt(countOf(count, noun));
}

QString shapeText(const Shape& shape)
{
    return toQt(formatShape(shape));
}

bool isOnlyAKey(DType dtype, const Shape& shape)
{
    return dtype == DType::Unknown && shape.empty();
}

QString dtypeCell(const Tensor& tensor)
{
    return tensor.dtype() == DType::Unknown ? "?" : toQt(typeLabelOf(tensor));
}

QString typeText(const Tensor& tensor)
{
    return toQt(tensor.isEncoded() ? typeLabelOf(tensor) : nameOf(tensor.dtype()));
}

QString shapeCell(const Tensor& tensor)
{
    const bool isUnknown = isOnlyAKey(tensor.dtype(), tensor.shape()) || (tensor.isEncoded() && !tensor.isReadable());
    return isUnknown ? "?" : shapeText(logicalShapeOf(tensor)).remove(' ');
}

} // namespace wscope::ui
