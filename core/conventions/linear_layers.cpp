#include "core/conventions/linear_layers.h"

#include "core/conventions/key_meaning.h"
#include "core/conventions/ties.h"

#include <algorithm>
#include <array>

namespace wscope {

LinearLayers::LinearLayers(const Checkpoint& checkpoint)
{
    // Their Conv1D is a linear layer stored transposed, which quantization libraries pass over.
    constexpr auto withConv1D =
        std::to_array<std::string_view>({"gpt2", "openai-gpt", "imagegpt", "decision_transformer"});
    const PlainValue* type = checkpoint.findValue("config.model_type");
    m_usesConv1D = type != nullptr && std::ranges::find(withConv1D, type->value.text()) != withConv1D.end();
    m_isComposite = std::ranges::any_of(
        checkpoint.values, [](const PlainValue& value) { return isUnder(value.key, "config.text_config"); });
    if (const std::optional<HeadTie> tie = headTieOf(checkpoint)) {
        m_headName = moduleOf(tie->headKey);
    }
    if (type != nullptr && type->value.text() == "whisper") {
        m_headName = "proj_out";
    }
}

bool LinearLayers::mayBeLinear(const Tensor& tensor)
{
    return tensor.shape().size() == 2 && tensor.key.ends_with(".weight") && tensor.elements() > 0 &&
           meaningOf(tensor.key).module != ModuleKind::TokenEmbedding;
}

bool LinearLayers::isProjection(const Tensor& tensor) const
{
    using enum ModuleKind;
    const KeyMeaning meaning = meaningOf(tensor.key);
    constexpr std::array spared{OtherEmbedding, Norm, Router, Convolution, Head, Classifier};
    return mayBeLinear(tensor) && meaning.layer && !m_usesConv1D &&
           std::ranges::find(spared, meaning.module) == spared.end();
}

void LinearLayers::addLoaderNames(std::string_view module, std::vector<std::string>& names) const
{
    const std::string name(module);
    names.push_back(name);
    if (m_isComposite && !isUnder(name, "model") && name != "lm_head") {
        names.push_back(isUnder(name, "language_model") ? asMultimodalModule(name + ".") : "model." + name + ".");
        names.back().pop_back();
    }
}

std::string fusedModuleOf(std::string_view module)
{
    const ModuleKind kind = meaningOf(module).module;
    const bool isAttention = kind == ModuleKind::Query || kind == ModuleKind::Key || kind == ModuleKind::Value;
    // DeepSeek's two down-projections are joined too.
    const bool isLatent = module.ends_with(".q_a_proj") || module.ends_with(".kv_a_proj_with_mqa");
    if (isLatent) {
        return joinKey(moduleOf(module), "fused_qkv_a_proj");
    }
    if (isAttention || kind == ModuleKind::Gate || kind == ModuleKind::Up) {
        return joinKey(moduleOf(module), isAttention ? "qkv_proj" : "gate_up_proj");
    }
    return std::string(module);
}

std::string asMultimodalModule(const std::string& name)
{
    constexpr std::string_view saved = "language_model.model.";
    if (name.starts_with(saved)) {
        return "model.language_model." + name.substr(saved.size());
    }
    return name.starts_with("language_model.lm_head.") ? name.substr(name.find('.') + 1) : name;
}

} // namespace wscope
