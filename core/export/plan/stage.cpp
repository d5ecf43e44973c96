#include "core/export/plan/stage.h"
#include "core/base/text.h"

namespace wscope {

std::span<const Stage> exportStages()
{
    static const std::array all{
        stages::recipe(), stages::config(),   stages::selection(), stages::layout(),
        stages::names(),  stages::likeness(), stages::dtypes(),    stages::quantizing(),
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

void StageContext::followMovedValues(const Checkpoint& checkpoint, std::span<const std::size_t> formerPositions)
{
    followTensors(formerPositions);
    for (std::size_t i = 0; i < origins.size(); ++i) {
        if (origins[i].stored != checkpoint.tensors[i].stored) {
            origins[i] = makeTensor(origins[i].key, checkpoint.tensors[i].stored);
        }
    }
}

void dropTrainingValues(Checkpoint& checkpoint)
{
    std::erase_if(checkpoint.values, [](const PlainValue& value) {
        return value.origin == ValueOrigin::State || isUnder(value.key, "trainer_state");
    });
    std::erase_if(checkpoint.files, [](const CheckpointFile& file) { return file.name == "trainer_state.json"; });
}

} // namespace wscope
