#include "core/checkpoint/rename_rule.h"
#include "core/conventions/wrappers.h"
#include "core/edit/renaming.h"

#include <algorithm>

namespace wscope::renamers {
namespace {

/// The prefix may stand at the start of the key, or of its name inside any container.
std::string withoutPrefix(const std::string& key, const Nesting& nesting, const std::string& prefix)
{
    for (const KeyPart& part : partsOf(key, nesting)) {
        const auto start = static_cast<std::size_t>(part.text.data() - key.data());
        if (key.compare(start, prefix.size(), prefix) == 0) {
            const std::size_t end = start + prefix.size();
            return key.substr(0, start) + key.substr(end < key.size() && key[end] == '.' ? end + 1 : end);
        }
    }
    return key;
}

} // namespace

Renamer moving(const operations::Arguments& arguments)
{
    return [from = arguments.text("from"), to = arguments.text("to")](const std::string& key, const Nesting&) {
        if (!isUnder(key, from)) {
            return key;
        }
        const std::size_t rest = from.empty() ? 0 : std::min(key.size(), from.size() + 1);
        return joinKey(to, std::string_view(key).substr(rest));
    };
}

Renamer byRule(const operations::Arguments& arguments)
{
    return
        [rule = RenameRule(arguments.text("rule"))](const std::string& key, const Nesting&) { return rule.apply(key); };
}

Renamer strippingPrefix(const operations::Arguments& arguments)
{
    return [prefix = arguments.text("prefix")](const std::string& key, const Nesting& nesting) {
        return withoutPrefix(key, nesting, prefix);
    };
}

Renamer addingPrefix(const operations::Arguments& arguments)
{
    return [prefix = arguments.text("prefix")](const std::string& key, const Nesting&) { return prefix + key; };
}

Renamer strippingWrappers(const operations::Arguments&)
{
    return [](const std::string& key, const Nesting&) { return withoutWrappers(key); };
}

} // namespace wscope::renamers
