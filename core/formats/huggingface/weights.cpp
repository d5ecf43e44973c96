#include "core/base/text.h"
#include "core/formats/huggingface/huggingface.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <set>

namespace wscope::huggingface {
namespace {

/// In the order in which from_pretrained looks for them.
constexpr auto usualNames = std::to_array<std::string_view>({
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "adapter_model.safetensors",
    "adapter_model.bin",
    "diffusion_pytorch_model.safetensors",
    "diffusion_pytorch_model.safetensors.index.json",
    "diffusion_pytorch_model.bin",
    "pytorch_model_fsdp.bin",
});

const NamePattern& indexPattern()
{
    static const NamePattern pattern(R"(.+\.(?:safetensors|bin|pt|pth)\.index(?:\.[\w-]+)?\.json)");
    return pattern;
}

/// The groups are the stem, the shard's number, the count, and the rest.
const NamePattern& shardPattern()
{
    static const NamePattern pattern(R"((.+[-_])(\d{1,6})-of-(0?\d{1,5})((?:\.[\w-]+)?\.(?:safetensors|bin)))");
    return pattern;
}

Weights weightsNamed(const std::string& name)
{
    return isIndexName(name) ? Weights{.index = name} : Weights{.files = {name}};
}

/// Shards that have lost their index still say how many they are.
Weights numberedShards(const Folder& folder, const std::vector<std::string>& parts)
{
    const auto nameOfShard = [&](int number) {
        return fmt::format("{}{:0{}}-of-{}{}", parts[0], number, parts[1].size(), parts[2], parts[3]);
    };
    const int first = folder.hasFile(nameOfShard(0)) ? 0 : 1;
    const int count = numberIn(parts[2]) + (first == 0 && folder.hasFile(nameOfShard(numberIn(parts[2]))) ? 1 : 0);
    Weights weights;
    for (int i = 0; i < count; ++i) {
        weights.files.push_back(nameOfShard(first + i));
    }
    return weights;
}

std::optional<Weights> weightsOwning(const Folder& folder, const std::string& file)
{
    if (isIndexName(file)) {
        return weightsNamed(file);
    }
    if (!file.ends_with(".safetensors") && !file.ends_with(".bin")) {
        return std::nullopt;
    }
    for (const std::string& index : folder.namesMatching(indexPattern())) {
        std::vector<std::string> shards;
        failureOf([&] { shards = shardsOf(readJson(*openBytes(folder.path(index)))); });
        if (std::ranges::find(shards, file) != shards.end()) {
            return weightsNamed(index);
        }
    }
    if (const auto parts = shardPattern().groups(file)) {
        Weights weights = numberedShards(folder, *parts);
        if (std::ranges::find(weights.files, file) != weights.files.end()) {
            return weights;
        }
    }
    const bool hasConfig = folder.hasFile("config.json") || folder.hasFile("adapter_config.json");
    return hasConfig && isWeightsName(file) ? std::optional(weightsNamed(file)) : std::nullopt;
}

std::optional<Weights> configuredWeights(const Folder& folder)
{
    std::string name;
    if (folder.hasFile("config.json")) {
        name = readJsonIfSound(folder.path("config.json"))["transformers_weights"].text();
    }
    if (name.empty()) {
        return std::nullopt;
    }
    folder.pathOfUntrusted(name, folder.path("config.json"));
    return weightsNamed(name);
}

std::optional<Weights> defaultWeights(const Folder& folder)
{
    if (std::optional<Weights> weights = configuredWeights(folder)) {
        return weights;
    }
    for (const std::string_view name : usualNames) {
        if (folder.hasFile(name)) {
            return weightsNamed(std::string(name));
        }
    }
    if (const std::vector<std::string> indexes = folder.namesMatching(indexPattern()); indexes.size() == 1) {
        return weightsNamed(indexes.front());
    }
    for (const Entry& entry : folder.entries()) {
        if (isWeightsName(entry.name)) {
            if (std::optional<Weights> weights = weightsOwning(folder, entry.name)) {
                return weights;
            }
        }
    }
    return std::nullopt;
}

} // namespace

bool isIndexName(std::string_view name)
{
    return indexPattern().matches(name);
}

bool isWeightsName(std::string_view name)
{
    static const NamePattern pattern(R"((?:model|pytorch_model|adapter_model|diffusion_pytorch_model))"
                                     R"((?:\.(?:[fb]p?f?\d+|ema|non_ema))?(?:-\d+-of-\d+)?(?:\.[fb]p?f?\d+)?)"
                                     R"(\.(?:safetensors|bin)(?:\.index(?:\.[\w-]+)?\.json)?)");
    return pattern.matches(name);
}

std::vector<std::string> shardsOf(const Value& index)
{
    std::set<std::string_view> distinct;
    for (const auto& entry : index["weight_map"].fields()) {
        distinct.insert(entry.second.text());
    }
    std::vector<std::string> shards(distinct.begin(), distinct.end());
    std::ranges::sort(shards, naturalLess);
    return shards;
}

std::optional<Weights> findWeights(const Folder& folder, const std::string& chosen)
{
    const bool standsForFolder =
        chosen.empty() || chosen == "config.json" || chosen == "adapter_config.json" || chosen == "trainer_state.json";
    return standsForFolder ? defaultWeights(folder) : weightsOwning(folder, chosen);
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    return findWeights(folder, chosen).has_value();
}

std::optional<std::string> weightsHiddenBy(const Folder& folder, std::string_view name)
{
    const auto* place = std::ranges::find(usualNames, name);
    if (place == usualNames.end() || configuredWeights(folder)) {
        return std::nullopt;
    }
    const std::optional<Weights> taken = defaultWeights(folder);
    if (!taken || (taken->index.empty() && taken->files.empty())) {
        return std::nullopt;
    }
    const std::string& current = taken->index.empty() ? taken->files.front() : taken->index;
    return place < std::ranges::find(usualNames, current) ? std::optional(current) : std::nullopt;
}

std::vector<std::string> wholeShardSetIn(const Folder& folder, std::string_view stem)
{
    std::vector<std::string> found;
    for (const std::string& name : folder.namesMatching(shardPattern())) {
        const std::vector<std::string> parts = *shardPattern().groups(name);
        if (parts[0] != fmt::format("{}-", stem) || std::ranges::find(found, name) != found.end()) {
            continue;
        }
        const std::vector<std::string> files = numberedShards(folder, parts).files;
        if (std::ranges::all_of(files, [&](const std::string& file) { return folder.hasFile(file); })) {
            if (!found.empty()) {
                return {};
            }
            found = files;
        }
    }
    return found;
}

} // namespace wscope::huggingface
