#include "core/analysis/timeline/weights_group.h"

#include <algorithm>

namespace wscope {

std::string weightsGroupOf(const Timeline& timeline)
{
    const auto has = [&](std::string_view start) {
        return std::ranges::any_of(timeline.keys, [&](const std::string& key) { return key.starts_with(start); });
    };
    for (const std::string root : {"master", "model", "state_dict", "model_state_dict"}) {
        if (has("optim") && has(root + ".")) {
            return root;
        }
    }
    return {};
}

} // namespace wscope
