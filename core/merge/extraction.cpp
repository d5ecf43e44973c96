#include "core/merge/extraction.h"

#include "core/analysis/compare/measure.h"
#include "core/analysis/spectra/spectrum.h"
#include "core/analysis/statistics/computed_sources.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/linear_layers.h"
#include "core/conventions/ties.h"
#include "core/conventions/wrappers.h"
#include "core/edit/edited_sources.h"
#include "core/edit/lora.h"
#include "core/edit/operations.h"
#include "core/export/plan/inference.h"
#include "core/formats/side_files/side_files.h"
#include "core/merge/partners.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <map>
#include <set>

namespace wscope {
namespace {

using operations::refuse;
using Way = Extraction::Way;

/// One weight under its name in the loaded model.
struct Weight {
    std::string name;
    SourcePtr before;
    SourcePtr after;
    Difference difference; // left empty if the weight is unchanged
};

/// Some published files leave out the name under which the task's class holds the model.
std::string missingRootOf(const Checkpoint& model)
{
    const std::optional<HeadTie> tie = headTieOf(model);
    if (!tie || !tie->isCausalModel || contains(moduleOf(tie->embedding->key), ".")) {
        return {};
    }
    return isUnder(tie->embedding->key, "embed_tokens") ? "model" : "transformer";
}

/// The singular vectors times the roots of their values, as `rank` rows or as `rank` columns. Any beyond those found
/// are zeros.
SourcePtr factorOf(const std::vector<float>& vectors, const std::vector<double>& values, std::size_t rank, bool asRows)
{
    const std::size_t length = vectors.size() / values.size();
    std::vector<float> factor(length * rank);
    for (std::size_t k = 0; k < std::min(rank, values.size()); ++k) {
        const double root = std::sqrt(values[k]);
        for (std::size_t i = 0; i < length; ++i) {
            factor[asRows ? k * length + i : i * rank + k] = static_cast<float>(root * vectors[i * values.size() + k]);
        }
    }
    return denseSource(
        DType::Float32, asRows ? Shape{rank, length} : Shape{length, rank},
        bytesInMemory("", {reinterpret_cast<const char*>(factor.data()), factor.size() * sizeof(float)}));
}

class Extractor {
public:
    Extractor(const Checkpoint& base, const Checkpoint& tuned, const ExtractionOptions& options, const Job& job)
        : m_base(base), m_tuned(tuned), m_named(namesLoadedModel(tuned) ? tuned : base), m_options(options), m_job(job),
          m_root(missingRootOf(m_named)), m_linear(m_named), m_hasConv1D(hasConv1D(m_named))
    {
    }

    Extraction run() &&
    {
        pairWeights();
        measure();
        std::vector<const Weight*> matrices;
        for (const Weight& weight : m_weights) {
            if (weight.difference.changed > 0 && takesFactors(weight)) {
                matrices.push_back(&weight);
                m_targets.emplace(moduleOf(weight.name));
            }
        }
        if (matrices.empty()) {
            refuse("no linear layer differs between the two, so there is no adapter to extract",
                   "see what differs with wscope diff");
        }
        factorise(matrices);
        for (const Weight& weight : m_weights) {
            if (weight.difference.changed > 0 && !takesFactors(weight)) {
                carryWhole(weight);
            }
        }
        std::ranges::sort(m_result.changes, naturalLess, &Extraction::Change::key);
        describeAdapter();
        return std::move(m_result);
    }

private:
    /// A training checkpoint has roots and wrappers that the loaded model lacks.
    static bool namesLoadedModel(const Checkpoint& model)
    {
        return model.abilities.isModelFolder && declaresModel(model);
    }

    std::string loadedNameOf(const std::string& key) const
    {
        std::vector<std::string> names;
        m_linear.addLoaderNames(withoutWrappers(key), names);
        return isUnder(key, "lm_head") ? names.back() : joinKey(m_root, names.back());
    }

    void pairWeights()
    {
        const bool byTuned = &m_named == &m_tuned;
        const std::vector<SourcePtr> partners =
            partnersOf(m_named, byTuned ? m_base : m_tuned, m_options.selection, m_job);
        const std::vector<std::optional<std::string>> names = inferenceNames(m_named);
        for (std::size_t i = 0; i < partners.size(); ++i) {
            if (const Tensor& tensor = m_named.tensors[i]; partners[i] && names[i]) {
                m_weights.push_back({loadedNameOf(tensor.isEncoded() ? logicalKeyOf(tensor) : *names[i]),
                                     byTuned ? partners[i] : tensor.values, byTuned ? tensor.values : partners[i]});
            }
        }
    }

    void measure()
    {
        std::uint64_t bytes = 0;
        for (const Weight& weight : m_weights) {
            bytes += weight.before->bytes() + weight.after->bytes();
        }
        m_job.beginStage("Finding what changed", bytes);
        parallelFor(m_weights.size(), m_job, [&](std::size_t i) {
            Weight& weight = m_weights[i];
            const Measured measured = measureDifference(*weight.before, *weight.after, {}, m_job);
            if (measured.difference.notFinite > 0) {
                refuse(fmt::format("the change of '{}' is not finite", weight.name), "audit both checkpoints");
            }
            const bool isOnlyCast =
                weight.before->dtype() != weight.after->dtype() && (measured.leftIsCast || measured.rightIsCast);
            weight.difference = isOnlyCast ? Difference{} : measured.difference;
        });
    }

    /// Embeddings and heads go whole, since PEFT would not give a tied head its embedding's update.
    static bool takesFactors(const Weight& weight)
    {
        const KeyMeaning meaning = meaningOf(weight.name);
        constexpr std::array whole{ModuleKind::Norm, ModuleKind::Router, ModuleKind::Head};
        return weight.after->shape().size() == 2 && weight.name.ends_with(".weight") && !meaning.isEmbedding() &&
               isFloat(weight.after->dtype()) && std::ranges::count(whole, meaning.module) == 0;
    }

    void add(std::string_view name, SourcePtr values)
    {
        m_result.adapter.tensors.push_back(makeTensor(joinKey("base_model.model", name), std::move(values)));
    }

    void record(const Weight& weight, Way way, double kept, std::string reason = {})
    {
        const double size = weight.difference.distance();
        m_result.changes.push_back({weight.name, way, size, kept, std::move(reason)});
    }

    void factorise(const std::vector<const Weight*>& matrices)
    {
        const SpectrumRequest request{m_options.rank, m_options.memoryBytes};
        std::vector<SourcePtr> changes;
        std::uint64_t largestRank = 0;
        for (const Weight* weight : matrices) {
            requireSpectrumFits(weight->after->shape(), request, weight->name);
            changes.push_back(differenceSource(weight->before, weight->after));
            largestRank = std::max(largestRank, fullRankOf(weight->after->shape()));
        }
        if (m_options.rank > largestRank) {
            refuse(fmt::format("no matrix that changed has a rank above {}", largestRank), "choose a lower rank");
        }
        struct Factors {
            SourcePtr a;
            SourcePtr b;
            double kept = 0;
        };
        std::vector<Factors> factors(matrices.size());
        forEachSpectrum(changes, request, m_job, [&](std::size_t i) {
            const TruncatedSvd svd = truncatedSvdOf(changes[i], request, m_job);
            const bool isTurned = m_hasConv1D && namesConv1D(matrices[i]->name);
            factors[i] = {factorOf(isTurned ? svd.left : svd.right, svd.spectrum.values, m_options.rank, true),
                          factorOf(isTurned ? svd.right : svd.left, svd.spectrum.values, m_options.rank, false),
                          std::min(1.0, svd.spectrum.energyOf(svd.spectrum.values.size()))};
        });
        for (std::size_t i = 0; i < matrices.size(); ++i) {
            add(joinKey(moduleOf(matrices[i]->name), "lora_A.weight"), factors[i].a);
            add(joinKey(moduleOf(matrices[i]->name), "lora_B.weight"), factors[i].b);
            record(*matrices[i], Way::LowRank, factors[i].kept);
        }
    }

    void carryWhole(const Weight& weight)
    {
        const std::string module(moduleOf(weight.name));
        if (m_targets.contains(module) && lastPart(weight.name) == "bias") {
            add(module + ".base_layer.bias", weight.after);
            m_hasBiases = true;
        } else if (const std::string reason = whyNotWhole(module); !reason.empty()) {
            record(weight, Way::LeftOut, 0, reason);
            return;
        } else if (m_saved.insert(module).second) {
            for (const Weight& member : m_weights) {
                if (isUnder(member.name, module)) {
                    add(member.name, untiedSource(member.after));
                }
            }
            saveTiedHead(weight);
        }
        record(weight, Way::Whole, 1);
    }

    std::string whyNotWhole(const std::string& module) const
    {
        const auto isDeeper = [&](const Weight& other) {
            return isUnder(other.name, module) && moduleOf(other.name) != module;
        };
        if (module.empty() || m_targets.contains(module) || std::ranges::any_of(m_weights, isDeeper)) {
            return "PEFT saves whole modules, and this one holds others too";
        }
        const ModuleKind kind = meaningOf(module + ".weight").module;
        if (kind != ModuleKind::TokenEmbedding && kind != ModuleKind::Head) {
            return {};
        }
        const std::optional<HeadTie> tie = headTieOf(m_named);
        const PlainValue* classes = m_named.findValue("config.architectures");
        const std::string names = classes != nullptr ? classes->value.display() : "";
        const bool isShared =
            tie && tie->isTied && !tie->isCausalModel &&
            (contains(names, "LM") || contains(names, "Generation") || contains(names, "PreTraining"));
        return isShared ? "other modules share it, and PEFT would change only this one" : "";
    }

    /// A saved embedding leaves the head as it was, so a tied head needs a copy of its own.
    void saveTiedHead(const Weight& weight)
    {
        const std::optional<HeadTie> tie = headTieOf(m_named);
        if (tie && tie->isTied && tie->isCausalModel && tie->head == nullptr &&
            loadedNameOf(logicalKeyOf(*tie->embedding)) == weight.name) {
            add(tie->headKey, untiedSource(weight.after));
            m_saved.emplace(moduleOf(tie->headKey));
        }
    }

    void describeAdapter()
    {
        const auto listed = [](const std::set<std::string>& names) {
            return names.empty() ? Value() : Value::list(Value::Items(names.begin(), names.end()));
        };
        const std::optional<HeadTie> tie = headTieOf(m_named);
        Checkpoint& adapter = m_result.adapter;
        adapter.location = m_tuned.location;
        adapter.values = sideValuesOf("adapter_config",
                                      Value::dict({{"peft_type", "LORA"},
                                                   {"task_type", tie && tie->isCausalModel ? "CAUSAL_LM" : Value()},
                                                   {"base_model_name_or_path", m_base.location},
                                                   {"r", m_options.rank},
                                                   {"lora_alpha", m_options.rank},
                                                   {"lora_dropout", 0.0},
                                                   {"fan_in_fan_out", m_hasConv1D},
                                                   {"bias", m_hasBiases ? "lora_only" : "none"},
                                                   {"inference_mode", true},
                                                   {"target_modules", listed(m_targets)},
                                                   {"modules_to_save", listed(m_saved)}}));
        operations::drawOn(adapter, m_base);
        operations::drawOn(adapter, m_tuned);
    }

    const Checkpoint& m_base;
    const Checkpoint& m_tuned;
    const Checkpoint& m_named; // the one whose keys the adapter takes
    const ExtractionOptions& m_options;
    const Job& m_job;
    std::string m_root;
    LinearLayers m_linear;
    bool m_hasConv1D;
    bool m_hasBiases = false;
    std::vector<Weight> m_weights;
    std::set<std::string> m_targets;
    std::set<std::string> m_saved;
    Extraction m_result;
};

} // namespace

std::string_view nameOf(Extraction::Way way)
{
    constexpr auto names = std::to_array<std::string_view>({"low_rank", "whole", "left_out"});
    return names[static_cast<std::size_t>(way)];
}

std::string Extraction::summary() const
{
    double all = 0;
    double held = 0;
    std::map<Way, std::vector<std::string>> keys;
    for (const Change& change : changes) {
        keys[change.way].push_back(change.key);
        all += change.way == Way::LowRank ? change.size * change.size : 0;
        held += change.way == Way::LowRank ? change.size * change.size * change.kept : 0;
    }
    std::string text =
        fmt::format("Rank {} keeps {} of the change in {}.", adapter.findValue("adapter_config.r")->value.display(),
                    formatShare(held / all), countOf(keys[Way::LowRank].size(), "matrix", "matrices"));
    if (keys.contains(Way::Whole)) {
        text += fmt::format(" Saved whole: {}.", countOf(keys[Way::Whole].size(), "tensor"));
    }
    if (keys.contains(Way::LeftOut)) {
        text += fmt::format(" Changed, but left out: {}.", listOf(keys[Way::LeftOut]));
    }
    return text;
}

Extraction extractAdapter(const Checkpoint& base, const Checkpoint& tuned, const ExtractionOptions& options,
                          const Job& job)
{
    if (options.rank == 0) {
        refuse("the rank must be at least 1");
    }
    if (base.abilities.usesGgmlNames) {
        refuse("PEFT cannot load an adapter with GGUF's names", "use the models that these files were converted from");
    }
    return Extractor(base, tuned, options, job).run();
}

} // namespace wscope
