#include "core/formats/side_files/components.h"

#include <functional>

namespace wscope {

void takeComponentAsWhole(Checkpoint& pipeline, const std::string& name)
{
    const auto isInside = [&](const CheckpointFile& file) { return file.name.starts_with(name + "/"); };
    if (pipeline.findFile("model_index.json") == nullptr || std::ranges::none_of(pipeline.files, isInside)) {
        return;
    }
    std::vector<PlainValue> own = takeEntries(pipeline.values, name);
    pipeline.values = std::move(own);
    std::erase_if(pipeline.files, std::not_fn(isInside));
    for (CheckpointFile& file : pipeline.files) {
        file.name.erase(0, name.size() + 1);
    }
}

} // namespace wscope
