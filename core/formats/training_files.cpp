#include "core/formats/training_files.h"

#include "core/formats/file_formats.h"

namespace wscope {

bool isTrainingFile(std::string_view name)
{
    static const NamePattern pattern(
        R"((optimizer|scheduler|scaler|sampler)(_\d+)?\.(pt|bin)|rng_state(_\d+)?\.pth|training_args\.bin|random_states_\d+\.pkl)");
    return pattern.matches(name);
}

void readTrainingFiles(const Folder& folder, Reading& reading)
{
    std::unordered_set<std::string> stems;
    for (const Entry& entry : folder.entries()) {
        const std::string stem = entry.name.substr(0, entry.name.rfind('.'));
        if (!entry.isFolder && isTrainingFile(entry.name) && stems.insert(stem).second) {
            Reading part = reading.part();
            part.attempt([&] { readFile(part.openFile(folder.path(entry.name)), part); });
            reading.absorb(std::move(part), stem);
        }
    }
}

} // namespace wscope
