#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// What a key's name says about its tensor. Every test of a name belongs here, so that they cannot disagree.
namespace wscope {

/// What the module that owns a tensor does, in the order that data flows through a model.
enum class ModuleKind : std::uint8_t {
    TokenEmbedding,
    OtherEmbedding, // of positions, token types or patches
    Norm,
    Query,
    Key,
    Value,
    QueryKeyValue,
    AttentionOutput,
    Router,
    Gate,
    Up,
    GateUp,
    Down,
    Convolution,
    Other,
    Head,       // gives a score for each token
    Classifier, // gives a score for each label
};

/// What a tensor is to its module.
enum class LeafKind : std::uint8_t {
    Weight,
    Bias,
    Buffer, // saved but not learned: a mask, position ids, a running statistic
    Other,  // a parameter with a name of its own
};

struct KeyMeaning {
    ModuleKind module = ModuleKind::Other;
    LeafKind leaf = LeafKind::Other;
    std::optional<std::uint64_t> layer;
    std::optional<std::uint64_t> expert;
    bool isOfExperts = false; // one expert's tensor, or a stack of them

    bool isEmbedding() const { return module == ModuleKind::TokenEmbedding || module == ModuleKind::OtherEmbedding; }
};

/// "model.layers.3.mlp.experts.5.up_proj.weight" is the Weight of an Up module, in layer 3 and expert 5.
/// It takes a module's name without a leaf too.
KeyMeaning meaningOf(std::string_view key);

/// The same leaf, except that the rank tells GPT-2's causal mask, "attn.bias", from a real bias.
bool isBuffer(std::string_view key, std::size_t rank);
/// A buffer that hides positions from attention, and so may hold infinities.
bool isMask(std::string_view key, std::size_t rank);

/// The bias that shifts a router's choice of experts. Training moves it in steps too fine for bfloat16.
bool isRouterBias(std::string_view key);

/// The projections of attention and of the MLP, which no layer that has their siblings goes without.
bool isProjection(ModuleKind kind);
/// A part of LoRA or of another adapter, under any trainer's names.
bool isAdapterKey(std::string_view key);
/// The factor of an adapter that starts at zero, so that the adapter starts by changing nothing.
bool isAdapterOutput(std::string_view key);
/// A branch that is added to a model with zeros for weights: an adapter, a ControlNet's link, a modulation.
bool mayStartAtZero(std::string_view key);
/// A module that only some blocks of a stack have, as it changes the resolution or the width.
bool isOptionalModule(std::string_view key);
/// A part of a multimodal model other than its language model.
bool isOfAnotherModality(std::string_view key);
/// One end of the range that a quantization observer tracks, or that a layer clamps to.
bool isRangeLimit(std::string_view key);
/// The variance that a batch norm has tracked.
bool isRunningVariance(std::string_view key);
/// True for what a training script has recorded of its progress: "log_scalars", "history", "best_loss".
bool namesLog(std::string_view key);

/// The key without its last part: "mlp.up_proj" for "mlp.up_proj.weight".
std::string_view moduleOf(std::string_view key);

/// True if a key, or a group's key, lies under an optimizer. For a whole checkpoint, linkParameters knows better.
bool isOptimizerKey(std::string_view key);
/// True for the containers of what a run keeps beside its model: "optimizer", "rng_state", "lr_scheduler".
bool namesTrainingState(std::string_view containers);
/// True for the containers of a second copy of the model: "ema", "teacher".
bool namesCopyOfModel(std::string_view containers);

} // namespace wscope
