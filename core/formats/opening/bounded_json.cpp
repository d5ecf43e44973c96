#include "core/formats/opening/bounded_json.h"

#include "core/base/job.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/opening/file_formats.h"
#include "core/io/location.h"

namespace wscope {

Value parseBoundedJson(std::string_view text, const std::string& where)
{
    constexpr std::size_t mostValues = limits::tensorCount + 1000;
    std::size_t values = 0;
    bool inString = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (!inString && text[i] == '/') { // A quote in a comment must not hide what follows from the count.
            i += std::max<std::size_t>(jsonCommentLength(text.substr(i)), 1) - 1;
        } else if (text[i] == '"' || text[i] == '\\') {
            inString = text[i] == '"' ? !inString : inString;
            i += text[i] == '\\' ? 1 : 0;
        } else if (!inString && (text[i] == ',' || text[i] == '[' || text[i] == '{') && ++values > mostValues) {
            throw pastLimit(where, "values in a JSON document", mostValues);
        }
    }
    return parseJson(text, where);
}

Value readJson(const ByteSource& file)
{
    constexpr std::uint64_t mostBytes = 2 * limits::headerBytes;
    if (file.size() > mostBytes) {
        throw pastLimit(file.name(), "bytes in a JSON file", mostBytes);
    }
    const std::string text = readString(file, 0, file.size());
    if (text.empty() || text.starts_with("version https://") || trim(text).starts_with('<')) {
        throw notACheckpoint(file);
    }
    return parseBoundedJson(text, file.name());
}

Value readJsonIfSound(const std::string& location)
{
    try {
        return statLocation(location) ? readJson(*openBytes(location)) : Value();
    } catch (const Error&) {
        Job::current().throwIfStopped();
        return {};
    }
}

} // namespace wscope
