#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// Which of a model's matrices belong to a torch.nn.Linear, going by names and the config.
class LinearLayers {
public:
    explicit LinearLayers(const Checkpoint& checkpoint);

    /// Any matrix called "weight" that is no embedding.
    static bool mayBeLinear(const Tensor& tensor);
    /// One of those inside a layer, and neither a router nor a head: what is usually quantized.
    bool isProjection(const Tensor& tensor) const;
    /// The module of the head, even if it is tied and so not stored.
    const std::string& headName() const { return m_headName; }
    /// Adds the module's name, and those that transformers may give it once it is loaded.
    void addLoaderNames(std::string_view module, std::vector<std::string>& names) const;

private:
    std::string m_headName = "lm_head";
    bool m_usesConv1D = false;
    bool m_isComposite = false;
};

/// The same for the modules that a server joins into one matrix: q, k and v, or gate and up, under one parent.
std::string fusedModuleOf(std::string_view module);

/// transformers saves a language model inside a multimodal one under other names than its state_dict() gives.
std::string asMultimodalModule(const std::string& name);

} // namespace wscope
