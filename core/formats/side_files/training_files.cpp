#include "core/formats/side_files/training_files.h"

#include "core/formats/opening/file_formats.h"

#include <fmt/format.h>

namespace wscope {

bool isTrainingFile(std::string_view name)
{
    static const NamePattern pattern(
        R"((optimizer|scheduler|scaler|sampler)(_\d+)?\.(pt|bin)|rng_state(_\d+)?\.pth|training_args\.bin)"
        R"(|(random_states|custom_checkpoint)_\d+\.pkl)");
    return pattern.matches(name);
}

bool isNumberedModelFile(std::string_view name)
{
    static const NamePattern pattern(R"(model_\d+\.safetensors|pytorch_model_\d+\.bin)");
    return pattern.matches(name);
}

std::string numberedModelInOtherFormat(std::string_view name)
{
    const std::string_view stem = name.substr(0, name.find('.'));
    return name.ends_with(".bin") ? fmt::format("{}.safetensors", stem.substr(stem.find('_') + 1))
                                  : fmt::format("pytorch_{}.bin", stem);
}

void readTrainingFiles(const Folder& folder, CheckpointBuilder& builder)
{
    const bool isAccelerates = folder.hasFile(accelerateMark);
    std::unordered_set<std::string> stems;
    for (const Entry& entry : folder.entries()) {
        const std::string stem = entry.name.substr(0, entry.name.rfind('.'));
        const bool isWanted = isTrainingFile(entry.name) || (isAccelerates && isNumberedModelFile(entry.name));
        if (!entry.isFolder && isWanted && stems.insert(stem).second) {
            CheckpointBuilder part = builder.part();
            part.attempt([&] { readFile(part.openFile(folder.path(entry.name)), part); });
            // A safetensors header only repeats that of the first model.
            std::erase_if(part.checkpoint.values,
                          [](const PlainValue& value) { return value.origin != ValueOrigin::State; });
            builder.absorb(std::move(part), stem);
        }
    }
}

} // namespace wscope
