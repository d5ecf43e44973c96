#include "core/edit/foreign_adapters.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/edit/adapter_config.h"
#include "core/edit/operations.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::operations {
namespace {

struct Ending {
    std::string_view theirs;
    std::string_view peft; // empty for the alpha
};

constexpr auto endings = std::to_array<Ending>({
    {".lora_down.weight", ".lora_A.weight"},
    {".lora_up.weight", ".lora_B.weight"},
    {".lora_A.weight", ".lora_A.weight"},
    {".lora_B.weight", ".lora_B.weight"},
    {".lora.down.weight", ".lora_A.weight"},
    {".lora.up.weight", ".lora_B.weight"},
    {"_lora.down.weight", ".lora_A.weight"},
    {"_lora.up.weight", ".lora_B.weight"},
    {".lora_linear_layer.down.weight", ".lora_A.weight"},
    {".lora_linear_layer.up.weight", ".lora_B.weight"},
    {".alpha", ""},
});

/// How an adapter names a pipeline's component, and where a base may keep it. Both have "_" for each dot.
struct Component {
    std::string_view prefixes;
    std::string_view homes;
};

constexpr auto components = std::to_array<Component>({
    {"lora_te2_ text_encoder_2_", "text_encoder_2_"},
    {"lora_te_ lora_te1_ text_encoder_",
     "text_encoder_ cond_stage_model_transformer_ conditioner_embedders_0_transformer_"},
    {"lora_unet_ lora_transformer_ unet_ transformer_ diffusion_model_", "unet_ transformer_ model_diffusion_model_"},
});

const Ending* endingOf(std::string_view key)
{
    const auto* found = std::ranges::find_if(endings, [&](const Ending& one) { return key.ends_with(one.theirs); });
    return found == endings.end() ? nullptr : found;
}

/// kohya's names have "_" for each dot, which cannot be undone. So the base's names are flattened to meet them.
class ModuleFinder {
public:
    explicit ModuleFinder(const Checkpoint& base)
    {
        for (const Tensor& tensor : base.tensors) {
            if (const std::string key = logicalKeyOf(tensor); lastPart(key) == "weight") {
                m_modules.emplace(flattened(moduleOf(key)), moduleOf(key));
            }
        }
    }

    /// A module that the base lacks keeps its name.
    std::string find(const std::string& name) const
    {
        const std::string flat = flattened(name);
        std::vector<std::string> candidates{flat};
        for (const Component& component : components) {
            for (const std::string_view prefix : split(component.prefixes, ' ')) {
                if (candidates.size() == 1 && flat.starts_with(prefix)) {
                    const std::string rest = flat.substr(prefix.size());
                    for (const std::string_view home : split(component.homes, ' ')) {
                        candidates.push_back(std::string(home) + rest);
                    }
                    candidates.push_back(rest); // The base is that component alone.
                }
            }
        }
        for (const std::string& candidate : candidates) {
            // Diffusers' attention processors call the first module of "to_out" by the name of the list.
            for (const std::string& spelling : {candidate, candidate.ends_with("to_out") ? candidate + "_0" : ""}) {
                if (const auto found = m_modules.find(spelling); !spelling.empty() && found != m_modules.end()) {
                    return found->second;
                }
            }
        }
        return name;
    }

private:
    /// Only some releases of transformers have "text_model" in CLIP's keys.
    static std::string flattened(std::string_view name)
    {
        return replaceAll(replaceAll(replaceAll(name, ".processor.", "."), ".", "_"), "text_model_", "");
    }

    std::unordered_map<std::string, std::string> m_modules;
};

double numberIn(const Tensor& tensor)
{
    if (tensor.elements() != 1) {
        refuse(fmt::format("the adapter's '{}' is not one number", tensor.key));
    }
    double number = 0;
    forEachChunkAsDoubles(*tensor.values, {0, 1}, {}, [&](std::uint64_t, auto values) { number = values.front(); });
    return number;
}

/// Diffusers keeps each component's settings in the file's header. Without any, an update is added as it is.
double recordedAlphaOf(const Value& settings, const std::string& module, double rank)
{
    const std::string component = module.substr(0, module.find('.'));
    double alpha = settings[component + ".lora_alpha"].number().value_or(rank);
    for (const auto& [name, value] : settings[component + ".alpha_pattern"].fields()) {
        if (module.ends_with("." + name)) {
            alpha = value.number().value_or(alpha);
            break;
        }
    }
    return settings[component + ".use_rslora"].isTrue() ? alpha * std::sqrt(rank) : alpha;
}

} // namespace

std::map<std::string, double> translateForeignAdapter(Checkpoint& adapter, const Checkpoint& base)
{
    // PEFT's own file says nothing of its alpha, so it is of no use without its config.
    const auto isForeign = [](const Tensor& tensor) {
        const Ending* ending = endingOf(tensor.key);
        return ending != nullptr && !ending->peft.empty() && !isUnder(tensor.key, "base_model");
    };
    if (!adapterSetting(adapter, "peft_type").isNone() || std::ranges::none_of(adapter.tensors, isForeign)) {
        return {};
    }
    const PlainValue* header = adapter.findValue("__metadata__.lora_adapter_metadata");
    const Value settings = header != nullptr ? parseJson(header->value.text(), adapter.location) : Value();
    const ModuleFinder finder(base);
    std::map<std::string, double> alphas;
    std::map<std::string, std::string> takenBy;
    std::vector<Tensor> tensors;
    for (const Tensor& tensor : adapter.tensors) {
        const Ending* ending = endingOf(tensor.key);
        if (ending == nullptr) {
            refuse(fmt::format("the adapter's '{}' is of a kind that cannot be merged here", tensor.key),
                   "merge it with the program that trained it");
        }
        const std::string name = tensor.key.substr(0, tensor.key.size() - ending->theirs.size());
        const std::string module = finder.find(name);
        if (ending->peft.empty()) {
            alphas[module] = numberIn(tensor);
            continue;
        }
        if (const std::string& first = takenBy.try_emplace(module, name).first->second; first != name) {
            refuse(fmt::format("the adapter's '{}' and '{}' could both mean '{}'", first, name, module),
                   "merge it into the whole pipeline");
        }
        if (ending->peft == ".lora_A.weight" && !tensor.shape().empty()) {
            alphas.try_emplace(module, recordedAlphaOf(settings, name, static_cast<double>(tensor.shape().front())));
        }
        tensors.push_back(makeTensor(fmt::format("base_model.model.{}{}", module, ending->peft), tensor.values));
    }
    adapter.tensors = std::move(tensors);
    adapter.values = {{.key = "adapter_config.peft_type", .value = "LORA"},
                      {.key = "adapter_config.lora_alpha", .value = 1}};
    return alphas;
}

} // namespace wscope::operations
