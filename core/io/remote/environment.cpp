#include "core/io/remote/environment.h"

#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/platform/local_file.h"

#include <cstdlib>

namespace wscope::remote {

std::string firstVariable(std::initializer_list<const char*> names, std::string fallback)
{
    for (const char* name : names) {
        if (const char* value = std::getenv(name); value != nullptr && !trim(value).empty()) {
            return std::string(trim(value));
        }
    }
    return fallback;
}

std::string pathVariable(std::initializer_list<const char*> names, std::string fallback)
{
    return normaliseLocation(firstVariable(names, std::move(fallback)));
}

std::string settingsFile(const std::string& path)
{
    std::string text;
    failureOf([&] {
        const ByteSourcePtr file = openLocal(path);
        text = readString(*file, 0, std::min<std::uint64_t>(file->size(), 1 << 20));
    });
    return text;
}

} // namespace wscope::remote
