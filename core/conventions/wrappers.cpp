#include "core/conventions/wrappers.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace wscope {
namespace {

bool isAlwaysAWrapper(std::string_view part)
{
    constexpr auto wrappers =
        std::to_array<std::string_view>({"_orig_mod", "_orig_module", "_fsdp_wrapped_module",
                                         "_checkpoint_wrapped_module", "_forward_module", "_fpw_module"});
    return std::ranges::find(wrappers, part) != wrappers.end();
}

} // namespace

bool isWeightsRoot(std::string_view part)
{
    constexpr auto roots =
        std::to_array<std::string_view>({"model", "state_dict", "model_state_dict", "model_state", "module", "master",
                                         "net", "network", "weights", "params", "app"});
    return std::ranges::find(roots, part) != roots.end();
}

std::string withoutWrappers(std::string_view key)
{
    if (!contains(key, "_mod") && !contains(key, "module.")) {
        return std::string(key);
    }
    const std::vector<std::string_view> parts = split(key, '.');
    std::string result;
    bool atFront = true;
    bool afterWrapper = false;
    for (const std::string_view part : std::span(parts).first(parts.size() - 1)) {
        afterWrapper = isAlwaysAWrapper(part) || (part == "module" && (atFront || afterWrapper));
        if (!afterWrapper) {
            result.append(part).append(".");
            atFront = atFront && (isWeightsRoot(part) || part == "state" || part.starts_with("optim"));
        }
    }
    return result.append(parts.back());
}

} // namespace wscope
