#include "core/edit/lora.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/conventions/ties.h"
#include "core/conventions/wrappers.h"
#include "core/edit/adapter_config.h"
#include "core/edit/decoding_first.h"
#include "core/edit/dora.h"
#include "core/edit/edited_sources.h"
#include "core/edit/edits.h"
#include "core/edit/foreign_adapters.h"
#include "core/edit/kinds.h"
#include "core/edit/operations.h"
#include "core/edit/surgery/layers.h"
#include "core/edit/task_head.h"
#include "core/io/input_errors.h"
#include "core/layouts/model_names.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/mapped_source.h"
#include "core/tensor/views.h"

#include <cmath>
#include <fmt/format.h>
#include <re2/re2.h>

namespace wscope::operations {
namespace {

constexpr std::string_view magnitudeEnding = ".lora_magnitude_vector";

SourcePtr asMatrix(const Tensor& tensor, bool transposed)
{
    const std::uint64_t rows = tensor.shape()[0];
    const std::uint64_t columns = tensor.elements() / rows;
    const SourcePtr floats = castSource(tensor.values, DType::Float32);
    return transposed ? viewSource(floats, {columns, rows}, 0, {1, columns})
                      : viewSource(floats, {rows, columns}, 0, {columns, 1});
}

/// GPT-2's Conv1D keeps its outputs on the second axis. Other models have linear layers of the same names.
bool isJointAttentionConv1D(const Tensor& tensor)
{
    const Shape& shape = tensor.shape();
    return tensor.key.ends_with("c_attn.weight") && shape.size() == 2 && shape[1] == 3 * shape[0];
}

/// A cast reports only finite values that become too large, so an update that is already NaN or Inf would pass it.
void requireStillFinite(double before, double after)
{
    if (std::isfinite(before) && !std::isfinite(after)) {
        throw Error(ErrorKind::Overflow, "", "the adapter's update is not finite, or too large for float32",
                    "audit the adapter, and check its lora_alpha");
    }
}

void addUpdate(std::span<double> values, std::span<const double> update)
{
    for (std::size_t i = 0; i < values.size(); ++i) {
        requireStillFinite(values[i], values[i] + update[i]);
        values[i] += update[i];
    }
}

void scaleChange(std::span<double> merged, std::span<const double> base, double scale)
{
    for (std::size_t i = 0; i < merged.size(); ++i) {
        merged[i] = scale == 1 ? merged[i] : base[i] + scale * (merged[i] - base[i]);
        requireStillFinite(base[i], merged[i]);
    }
}

struct MergeChoices {
    double scale = 1;
    bool skipsMissing = false;
    Shape layers;                         // for each layer of the base, the adapter's
    std::map<std::string, double> alphas; // by module, where no config gives them
    bool isPreview = false;
};

class LoraMerge {
public:
    LoraMerge(Checkpoint& base, const Checkpoint& adapter, MergeChoices choices)
        : m_base(base), m_adapter(adapter), m_choices(std::move(choices)), m_adapterIndex(adapter),
          m_hasConv1D(hasConv1D(base))
    {
        // The base may have a root that the adapter's names lack, as a training checkpoint does.
        for (const bool belowRoot : {false, true}) {
            for (std::size_t i = 0; i < base.tensors.size(); ++i) {
                const std::string name = withoutWrappers(base.tensors[i].key);
                const std::size_t dot = name.find('.');
                if (!belowRoot ||
                    (dot != std::string::npos && isWeightsRoot(name.substr(0, dot)) && !name.starts_with("master."))) {
                    m_baseNames.emplace(belowRoot ? name.substr(dot + 1) : name, i);
                    m_commonNames.emplace(layouts::commonNameOf(belowRoot ? name.substr(dot + 1) : name), i);
                }
            }
        }
    }

    AdapterPreview run(const Job& job)
    {
        for (const Tensor& tensor : m_adapter.tensors) {
            if (isUnder(tensor.key, "base_model.model") && !contains(tensor.key, ".lora_") &&
                !contains(tensor.key, "trainable_tokens") && !isSpareCopy(tensor.key)) {
                // A module that was saved whole, such as a head or a resized embedding.
                for (const std::string& name : targetsOf(nameInBase(tensor.key))) {
                    replaceWhole(tensor, name);
                }
            }
        }
        for (const Tensor& tensor : m_adapter.tensors) {
            if (tensor.key.ends_with(".lora_A.weight")) {
                addProducts(tensor, ".lora_A.weight", ".lora_B.weight", isConv1D(tensor.key));
            } else if (tensor.key.ends_with(".lora_embedding_A")) {
                addProducts(tensor, ".lora_embedding_A", ".lora_embedding_B", true);
            } else if (contains(tensor.key, ".lora_") || contains(tensor.key, "trainable_tokens")) {
                if (!tensor.key.ends_with(".lora_B.weight") && !tensor.key.ends_with(".lora_embedding_B") &&
                    !(setting("use_dora").isTrue() && tensor.key.ends_with(magnitudeEnding))) {
                    refuse(fmt::format("the adapter's '{}' is of a kind that cannot be merged here", tensor.key),
                           "merge it with PEFT");
                }
            }
        }
        if (m_merged.empty() && (m_preview.gone == 0 || !m_choices.isPreview)) {
            refuse(fmt::format("{} holds no LoRA weights{}", m_adapter.location,
                               m_preview.gone > 0 ? " for any module of this checkpoint" : ""));
        }
        if (m_choices.isPreview) {
            return m_preview;
        }
        std::vector<std::size_t> tensors;
        for (std::size_t i = 0; i < m_base.tensors.size(); ++i) {
            if (m_merged.contains(m_base.tensors[i].stored)) {
                tensors.push_back(i);
            }
        }
        replaceSources(m_base, tensors, [&](const Tensor& tensor) {
            return m_mayOverflow.emplace_back(namingOverflows(m_merged.at(tensor.stored), tensor.key));
        });
        tryReading(m_mayOverflow, job);
        addTaskHead(m_base, m_adapter, std::move(m_taskHead));
        return m_preview;
    }

private:
    const Value& setting(const std::string& name) const { return adapterSetting(m_adapter, name); }

    /// With a resized vocabulary, PEFT stores a saved module's two inner copies as well, and loads neither.
    bool isSpareCopy(const std::string& key) const
    {
        const std::string plain = replaceAll(replaceAll(key, ".modules_to_save.", "."), ".original_module.", ".");
        return plain != key && m_adapterIndex.find(plain);
    }

    /// PEFT saves one fan_in_fan_out, that of the last layer it met. So in a model with Conv1D layers, names decide.
    bool isConv1D(std::string_view key) const
    {
        return m_hasConv1D ? namesConv1D(key) : setting("fan_in_fan_out").isTrue();
    }

    static std::string nameInBase(std::string_view key)
    {
        constexpr std::string_view root = "base_model.model.";
        return replaceAll(key.substr(key.starts_with(root) ? root.size() : 0), ".base_layer.", ".");
    }

    std::optional<std::size_t> findInBase(const std::string& name) const
    {
        // Some published models are stored without the prefix of their task's class, such as "transformer.".
        for (const std::string& candidate : {name, name.substr(name.find('.') + 1)}) {
            if (const auto found = m_baseNames.find(candidate); found != m_baseNames.end()) {
                return found->second;
            }
            if (const auto found = m_commonNames.find(layouts::commonNameOf(candidate)); found != m_commonNames.end()) {
                return found->second;
            }
        }
        return std::nullopt;
    }

    Tensor& baseTensor(const std::string& name) const
    {
        Tensor& tensor = m_base.tensors[findInBase(name).value()];
        requirePlain(tensor);
        return tensor;
    }

    /// The names here of one of the adapter's tensors: none if it is gone, and several if its layer was repeated.
    std::vector<std::string> targetsOf(const std::string& name)
    {
        const std::optional<LayerKey> place = layerKeyOf(name);
        const bool isInLayer = place && namesLayers(place->stack) && !isOfAnotherModality(place->stack);
        std::vector<std::string> names;
        if (!isInLayer || m_choices.layers.empty()) {
            names.push_back(name);
        }
        for (std::size_t i = 0; isInLayer && i < m_choices.layers.size(); ++i) {
            if (m_choices.layers[i] == place->layer) {
                names.push_back(fmt::format("{}.{}.{}", place->stack, i, place->rest));
            }
        }
        std::erase_if(names, [&](const std::string& one) { return !findInBase(one) && !isTaskHead(m_adapter, one); });
        if (names.empty()) {
            passOver(name);
        }
        return names;
    }

    void passOver(const std::string& name)
    {
        if (!m_choices.skipsMissing && !m_choices.isPreview) {
            refuse(fmt::format("the adapter changes '{}', which this checkpoint lacks", name),
                   "check that this is the adapter's base model; if it stores that tensor under another key, rename or "
                   "tie it first; or have such modules skipped");
        }
        if (!m_choices.isPreview) {
            refuseRenumbered(name);
        }
        m_preview.rows.push_back({name, "not in this checkpoint", true});
        ++m_preview.gone;
    }

    /// If the model has fewer layers or experts than the adapter, the numbers of those that are left may have changed.
    void refuseRenumbered(const std::string& name) const
    {
        const KeyMeaning meaning = meaningOf(name);
        const std::optional<LayerKey> place = layerKeyOf(name);
        if (!place || !namesLayers(place->stack) || m_lists.empty()) {
            return;
        }
        const std::vector<std::uint64_t>& layers = m_lists.front().layers;
        const bool hasLayer = m_choices.layers.empty() ? std::ranges::count(layers, place->layer) > 0
                                                       : std::ranges::count(m_choices.layers, place->layer) > 0;
        if (meaning.expert && hasLayer) {
            refuse(fmt::format("this checkpoint lacks '{}', so its experts may have other numbers than the adapter's",
                               name),
                   "merge the adapter before removing experts");
        }
        const bool hasRole = findInBase(fmt::format("{}.0.{}", place->stack, place->rest)).has_value();
        if (m_choices.layers.empty() && hasRole && !layers.empty() && place->layer >= layers.size() &&
            layers.back() + 1 == layers.size()) {
            refuse(
                fmt::format(
                    "the adapter reaches layer {} and this model has {}, so their numbers may not mean the same layers",
                    place->layer, countOf(layers.size(), "layer")),
                "say which of the adapter's layers were kept");
        }
    }

    void replaceWhole(const Tensor& saved, const std::string& name)
    {
        m_preview.rows.push_back({name, "replaced, with shape " + formatShape(saved.shape())});
        if (!findInBase(name)) {
            m_taskHead.push_back(makeTensor(name, saved.values));
            return;
        }
        Tensor& tensor = baseTensor(name);
        if (!tensor.shape().empty() && !saved.shape().empty()) {
            followVocabulary(tensor.shape()[0], saved.shape()[0]);
        }
        SourcePtr content = saved.values;
        if (content->dtype() != tensor.dtype()) {
            content = namingOverflows(mappedSource(tensor.dtype(), content, nullptr, [](auto, auto) {}), tensor.key);
            m_mayOverflow.push_back(content);
        }
        // The copies of a repeated layer must not come out tied.
        tensor = makeTensor(tensor.key, m_choices.layers.empty() ? content : untiedSource(content), tensor.nesting);
    }

    /// Updates the config's vocab_size when the adapter added tokens, because from_pretrained checks it.
    void followVocabulary(std::uint64_t formerRows, std::uint64_t rows)
    {
        for (PlainValue& value : m_base.values) {
            if (isUnder(value.key, "config") && lastPart(value.key) == "vocab_size" &&
                value.value.unsignedInteger() == formerRows) {
                value.value = rows;
            }
        }
    }

    double alphaOf(const std::string& module) const
    {
        if (const auto found = m_choices.alphas.find(module); found != m_choices.alphas.end()) {
            return found->second;
        }
        constexpr std::string_view patterns = "adapter_config.alpha_pattern.";
        for (const PlainValue& value : m_adapter.values) {
            if (!value.key.starts_with(patterns)) {
                continue;
            }
            const std::string pattern = value.key.substr(patterns.size());
            const re2::RE2 expression(fmt::format(R"((.*\.)?({}))", pattern), re2::RE2::Quiet);
            if (!expression.ok()) {
                refuse(fmt::format("the adapter's alpha_pattern '{}' cannot be matched here ({})", pattern,
                                   expression.error()),
                       "list its modules by name in adapter_config.json, or merge it with PEFT");
            }
            if (re2::RE2::FullMatch(module, expression)) {
                if (!value.value.number()) {
                    refuse(fmt::format("the adapter's alpha_pattern gives no number for '{}'", pattern),
                           "correct adapter_config.json");
                }
                return *value.value.number();
            }
        }
        return *setting("lora_alpha").number();
    }

    void addProducts(const Tensor& a, std::string_view endOfA, std::string_view endOfB, bool transposed)
    {
        const std::string prefix = a.key.substr(0, a.key.size() - endOfA.size());
        for (const std::string& name : targetsOf(nameInBase(prefix) + ".weight")) {
            addProduct(baseTensor(name), a, prefix, endOfB, transposed);
        }
    }

    void addProduct(const Tensor& weight, const Tensor& a, const std::string& prefix, std::string_view endOfB,
                    bool transposed)
    {
        const std::string module = nameInBase(prefix);
        const auto found = m_adapterIndex.find(prefix + std::string(endOfB));
        const Tensor* b = found ? &m_adapter.tensors[*found] : nullptr;
        const bool whole = b != nullptr && a.shape().size() >= 2 && b->shape().size() >= 2 && a.elements() > 0 &&
                           b->elements() > 0 && b->elements() / b->shape()[0] == a.shape()[0];
        if (!whole) {
            refuse(fmt::format("the adapter has no lora_B that fits '{}'", a.key));
        }
        const SourcePtr left = asMatrix(transposed ? a : *b, transposed);
        const SourcePtr right = asMatrix(transposed ? *b : a, transposed);
        if (weight.shape().empty() || weight.shape()[0] != left->shape()[0] ||
            weight.elements() != left->shape()[0] * right->shape()[1]) {
            refuse(fmt::format("'{}' has shape {}, but the adapter's update is {} × {}", weight.key,
                               formatIndex(weight.shape()), left->shape()[0], right->shape()[1]),
                   "check that this is the adapter's base model");
        }
        const auto rank = static_cast<double>(a.shape()[0]);
        const double factor = alphaOf(module) / (setting("use_rslora").isTrue() ? std::sqrt(rank) : rank);
        SourcePtr& merged = m_merged.try_emplace(weight.stored, weight.stored).first->second;
        const bool isDora = setting("use_dora").isTrue();
        const double scale = m_choices.scale;
        const std::optional<LayerKey> place = layerKeyOf(module);
        const bool hasMoved = place && !m_choices.layers.empty() && meaningOf(weight.key).layer != place->layer;
        m_preview.rows.push_back(
            {weight.key,
             fmt::format("{} of rank {}, times {}{}", isDora ? "DoRA" : "update", rank, formatNumber(factor * scale),
                         hasMoved ? fmt::format(", from layer {}", place->layer) : "")});
        merged = mappedSource(
            isDora ? DType::Float32 : weight.dtype(), merged,
            productSource(weight.shape(), left, right, static_cast<float>(isDora ? factor : factor * scale)),
            addUpdate);
        if (isDora) {
            // A Conv1D or an embedding keeps its outputs on the second axis.
            merged = mappedSource(
                weight.dtype(), rescaled(merged, prefix, transposed ? 1 : 0), weight.stored,
                [scale](std::span<double> values, std::span<const double> base) { scaleChange(values, base, scale); });
        }
    }

    SourcePtr rescaled(const SourcePtr& direction, const std::string& prefix, std::size_t axis) const
    {
        const auto found = m_adapterIndex.find(prefix + std::string(magnitudeEnding));
        const SourcePtr magnitudes = found ? m_adapter.tensors[*found].values : nullptr;
        if (!magnitudes || axis >= direction->shape().size() || magnitudes->elements() != direction->shape()[axis]) {
            refuse(fmt::format("the DoRA adapter has no magnitudes that fit '{}'", prefix), "merge it with PEFT");
        }
        return withMagnitudes(direction, magnitudes, axis);
    }

    Checkpoint& m_base;
    const Checkpoint& m_adapter;
    MergeChoices m_choices;
    std::vector<LayerList> m_lists = layerListsOf(m_base);
    AdapterPreview m_preview;
    TensorIndex m_adapterIndex;
    bool m_hasConv1D;
    std::unordered_map<std::string, std::size_t> m_baseNames;
    std::unordered_map<std::string, std::size_t> m_commonNames;
    std::vector<Tensor> m_taskHead;
    std::unordered_map<SourcePtr, SourcePtr> m_merged;
    std::vector<SourcePtr> m_mayOverflow;
};

/// The head and the embedding were apart while such an adapter trained, so they must stay apart.
void untieHead(Checkpoint& checkpoint, const Job& job)
{
    const std::optional<HeadTie> found = headTieOf(checkpoint);
    if (!found) {
        return;
    }
    const std::string headKey = found->headKey;
    // A model whose head is already apart refuses this, which is no fault.
    failureOf([&] { untie(checkpoint, Arguments(edits::untie(headKey).arguments), job); });
    const PlainValue* tied = checkpoint.findValue(tiedSetting);
    if (tied != nullptr && tied->value.isTrue() && checkpoint.findTensor(headKey) == nullptr) {
        refuse("the adapter trains the head apart from the embedding, and this model's cannot be untied here",
               "merge it with PEFT");
    }
}

void requireLayersFit(const Checkpoint& checkpoint, const Shape& layers)
{
    const std::vector<LayerList> lists = layerListsOf(checkpoint);
    if (std::ranges::count(lists, true, &LayerList::isMain) != 1) {
        refuse("an adapter's layers can be renumbered only for a model with one list of layers",
               "merge the adapter before removing layers");
    }
    if (layers.size() != lists.front().layers.size()) {
        refuse(fmt::format("this model has {}, but {} of the adapter's are named",
                           countOf(lists.front().layers.size(), "layer"), layers.size()),
               "name one for each");
    }
}

AdapterPreview merge(Checkpoint& checkpoint, const Arguments& arguments, bool isPreview, const Job& job)
{
    MergeChoices choices{.scale = arguments.optionalNumber("scale").value_or(1),
                         .skipsMissing = arguments.flag("skip_missing"),
                         .layers = arguments.optionalSizes("layers"),
                         .isPreview = isPreview};
    if (!std::isfinite(static_cast<float>(choices.scale))) {
        refuse("an adapter's scale must be finite");
    }
    if (!choices.layers.empty()) {
        requireLayersFit(checkpoint, choices.layers);
    }
    Checkpoint adapter = openOther(checkpoint, arguments.text("path"), job);
    choices.alphas = translateForeignAdapter(adapter, checkpoint);
    requireMergeable(adapter);
    if (partsHeadFromEmbedding(adapter)) {
        untieHead(checkpoint, job);
    }
    // An update falls between a quantized weight's codes, and one config cannot declare half a model as quantized.
    decodeWeights(checkpoint, [](const Tensor&) { return true; });
    return LoraMerge(checkpoint, adapter, std::move(choices)).run(job);
}

} // namespace

void mergeLora(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    merge(checkpoint, arguments, false, job);
}

} // namespace wscope::operations

namespace wscope {

AdapterPreview previewAdapter(Checkpoint checkpoint, const Edit& edit, const Job& job)
{
    checkedKindOf(edit);
    AdapterPreview preview = operations::merge(checkpoint, operations::Arguments(edit.arguments), true, job);
    std::ranges::sort(preview.rows, naturalLess, &AdapterPreview::Row::key);
    std::ranges::stable_partition(preview.rows, &AdapterPreview::Row::isGone);
    return preview;
}

bool hasConv1D(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.tensors, operations::isJointAttentionConv1D);
}

bool namesConv1D(std::string_view key)
{
    return contains(key, ".c_") || contains(key, ".q_attn.");
}

} // namespace wscope
