#include "core/analysis/timeline/weights_group.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>

namespace wscope {

std::string weightsGroupOf(const Timeline& timeline)
{
    std::map<std::string_view, std::size_t> groups; // to their numbers of tensors
    for (const std::string& key : timeline.keys) {
        ++groups[std::string_view(key).substr(0, key.find('.'))];
    }
    const auto isState = [](const auto& group) {
        return contains(group.first, "optim") || contains(group.first, "rng");
    };
    if (std::erase_if(groups, isState) == 0 || groups.empty()) {
        return {};
    }
    for (const char* root : {"master", "model", "state_dict", "model_state_dict"}) {
        if (groups.contains(root)) {
            return root;
        }
    }
    return std::string(std::ranges::max_element(groups, {}, [](const auto& group) { return group.second; })->first);
}

} // namespace wscope
