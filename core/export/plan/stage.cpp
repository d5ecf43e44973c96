#include "core/export/plan/stage.h"

namespace wscope {

std::span<const Stage> exportStages()
{
    static const std::array all{
        stages::recipe(), stages::config(), stages::selection(), stages::names(), stages::dtypes(), stages::quantizing(),
    };
    return all;
}

void StageContext::followTensors(std::span<const std::size_t> formerPositions)
{
    std::vector<Tensor> followed;
    followed.reserve(formerPositions.size());
    for (const std::size_t position : formerPositions) {
        followed.push_back(origins[position]);
    }
    origins = std::move(followed);
}

void StageContext::keepTensors(Checkpoint& checkpoint, const std::function<bool(std::size_t)>& keeps)
{
    std::size_t kept = 0;
    for (std::size_t i = 0; i < origins.size(); ++i) {
        if (keeps(i)) {
            std::swap(checkpoint.tensors[kept], checkpoint.tensors[i]);
            std::swap(origins[kept++], origins[i]);
        }
    }
    checkpoint.tensors.resize(kept);
    origins.resize(kept);
}

} // namespace wscope
