#include "core/edit/adapter_config.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/edit/operations.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::operations {
namespace {

bool isSet(const Checkpoint& adapter, std::string_view name)
{
    const std::string key = joinKey("adapter_config", name);
    return std::ranges::any_of(adapter.values, [&](const PlainValue& value) {
        return value.key == key ? value.value.isTrue() || !value.value.items().empty() : isUnder(value.key, key);
    });
}

} // namespace

const Value& adapterSetting(const Checkpoint& adapter, const std::string& name)
{
    static const Value none;
    const PlainValue* found = adapter.findValue("adapter_config." + name);
    return found != nullptr ? found->value : none;
}

void requireMergeable(const Checkpoint& adapter)
{
    if (adapterSetting(adapter, "peft_type").text() != "LORA" || !adapterSetting(adapter, "lora_alpha").number()) {
        refuse(fmt::format("{} is not a LoRA adapter with its adapter_config.json", adapter.location),
               "choose the folder that PEFT's save_pretrained wrote");
    }
    for (const char* name : {"target_parameters", "layer_replication"}) {
        if (isSet(adapter, name)) {
            refuse(fmt::format("an adapter with {} cannot be merged here", name), "merge it with PEFT");
        }
    }
    for (const char* name : {"alora_invocation_tokens", "arrow_config", "use_qalora"}) {
        if (isSet(adapter, name)) {
            refuse(fmt::format("an adapter with {} is more than a change of weights", name),
                   "load it beside its base model with PEFT");
        }
    }
    // PiSSA, OLoRA, CorDA and LoftQ change the base weights as the adapter loads.
    const Value& start = adapterSetting(adapter, "init_lora_weights");
    const std::string method = toLower(start.text());
    if (start.isText() && method != "gaussian" && method != "eva" && method != "orthogonal") {
        refuse(fmt::format("the adapter was initialised with {}, which may change the base weights too",
                           inQuotes(start.text())),
               "merge it with PEFT, or save it as a plain LoRA with path_initial_model_for_weight_conversion");
    }
}

bool partsHeadFromEmbedding(const Checkpoint& adapter)
{
    const auto isHead = [](const Tensor& tensor) {
        // PEFT's own parts, such as "lora_A", follow the name of the module that they change.
        const std::string_view key = tensor.key;
        return meaningOf(key.substr(0, key.find(".lora_"))).module == ModuleKind::Head;
    };
    const auto isEmbedding = [](const Value& module) {
        return meaningOf(module.text()).module == ModuleKind::TokenEmbedding;
    };
    const Value& task = adapterSetting(adapter, "task_type");
    const bool mayHaveHead = !task.isText() || task.text().ends_with("_LM");
    return std::ranges::any_of(adapter.tensors, isHead) ||
           (mayHaveHead && std::ranges::any_of(adapterSetting(adapter, "modules_to_save").items(), isEmbedding));
}

} // namespace wscope::operations
