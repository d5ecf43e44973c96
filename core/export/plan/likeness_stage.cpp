#include "core/analysis/compare/alignment.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/ties.h"
#include "core/edit/edited_sources.h"
#include "core/export/plan/inference.h"
#include "core/export/plan/stage.h"
#include "core/layouts/experts.h"
#include "core/layouts/rows.h"
#include "core/quantization/declaration.h"
#include "core/training/parameters.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Keeps the bare model, with master weights in the place of their rounded copies and quantized ones decoded.
void takeModel(Checkpoint& checkpoint, StageContext& context)
{
    const std::vector<std::optional<std::string>> names = inferenceNames(checkpoint);
    for (std::size_t i = 0; i < names.size(); ++i) {
        Tensor& tensor = checkpoint.tensors[i];
        if (!names[i]) {
            context.leftOut.push_back({tensor.key, "no weight of the model"});
        } else if (!tensor.isCompanion) {
            tensor.key = *names[i];
            tensor = tensor.isEncoded() ? makeTensor(logicalKeyOf(tensor), tensor.values)
                                        : makeTensor(tensor.key, tensor.stored);
        }
    }
    context.keepTensors(checkpoint, [&](std::size_t i) { return names[i] && !checkpoint.tensors[i].isCompanion; });
}

class Likeness {
public:
    Likeness(const Checkpoint& source, StageContext& context)
        : m_source(source), m_reference(*context.reference), m_context(context), m_partners(m_reference.tensors.size()),
          m_isUsed(source.tensors.size())
    {
        for (const Pair& pair : align(source, m_reference).pairs) {
            if (pair.left && pair.right) {
                m_partners[*pair.right] = pair.left;
                m_isUsed[*pair.left] = true;
            }
        }
        followTies();
    }

    /// The reference's tensors, in its order, with the source's values.
    std::vector<Tensor> tensors()
    {
        const ParameterLinks links = linkParameters(m_reference);
        std::vector<Tensor> made;
        std::vector<Tensor> origins;
        std::vector<std::string> missing;
        std::vector<bool> isTaken(m_source.tensors.size());
        for (std::size_t i = 0; i < m_partners.size(); ++i) {
            const Tensor& wanted = m_reference.tensors[i];
            if (links.parts[i] != Part::Weight || wanted.isCompanion || quantization::isMarker(wanted)) {
                continue;
            }
            if (!m_partners[i]) {
                missing.push_back(logicalKeyOf(wanted));
                made.push_back(makeTensor(missing.back(), wanted.isEncoded() ? wanted.values : wanted.stored));
                origins.push_back(made.back());
                continue;
            }
            const Tensor& own = m_source.tensors[*m_partners[i]];
            requireSameShape(own, wanted);
            // The reference stores both names of a tie, and a writer would leave one out.
            const bool isRepeat = isTaken[*m_partners[i]];
            isTaken[*m_partners[i]] = true;
            made.push_back(
                makeTensor(logicalKeyOf(wanted), isRepeat || isHead(wanted) ? untiedSource(own.stored) : own.stored));
            origins.push_back(makeTensor(m_context.origins[*m_partners[i]].key, made.back().stored));
        }
        requireAllowed(missing, made.size());
        m_context.origins = std::move(origins);
        listUnused();
        return made;
    }

private:
    bool isHead(const Tensor& wanted) const { return m_referenceTie && m_referenceTie->head == &wanted; }

    std::uint32_t positionOf(const Tensor* tensor, const Checkpoint& checkpoint) const
    {
        return static_cast<std::uint32_t>(tensor - checkpoint.tensors.data());
    }

    void followTies()
    {
        std::unordered_map<const TensorSource*, std::uint32_t> bySource;
        for (std::size_t i = 0; i < m_partners.size(); ++i) {
            if (m_partners[i]) {
                bySource.emplace(m_reference.tensors[i].stored.get(), *m_partners[i]);
            }
        }
        for (std::size_t i = 0; i < m_partners.size(); ++i) {
            if (const auto twin = bySource.find(m_reference.tensors[i].stored.get());
                !m_partners[i] && twin != bySource.end()) {
                m_partners[i] = twin->second;
            }
        }
        const std::optional<HeadTie> own = headTieOf(m_source);
        m_referenceTie = headTieOf(m_reference);
        if (!own || !m_referenceTie) {
            return;
        }
        const std::optional<HeadTie> opened = headTieOf(*m_context.source);
        const bool sourceTies = (opened && opened->isTied) || m_referenceTie->isTied;
        if (own->head == nullptr && m_referenceTie->head != nullptr && sourceTies) {
            m_partners[positionOf(m_referenceTie->head, m_reference)] = positionOf(own->embedding, m_source);
        }
        // The reference's config would have a loader put the embedding in the place of this head.
        if (own->head != nullptr && m_referenceTie->isTied && m_referenceTie->isCausalModel) {
            if (!layouts::holdSameValues(own->head->values, own->embedding->values, m_context.job.silent())) {
                throw Error(ErrorKind::Invalid, m_source.location,
                            fmt::format("the reference ties its head to the embedding, but '{}' differs from it",
                                        own->head->key),
                            "choose a reference that is not tied, or leave the head out with --drop");
            }
            m_isUsed[positionOf(own->head, m_source)] = true;
        }
    }

    void requireSameShape(const Tensor& own, const Tensor& wanted) const
    {
        for (const Tensor* tensor : {&own, &wanted}) {
            if (const Error* problem = (tensor->isEncoded() ? tensor->values : tensor->stored)->problem()) {
                throw Error(*problem);
            }
        }
        if (own.shape() != logicalShapeOf(wanted)) {
            throw Error(ErrorKind::Invalid, m_source.location,
                        fmt::format("'{}' has shape {}, but the reference's has {}", own.key, formatIndex(own.shape()),
                                    formatIndex(logicalShapeOf(wanted))),
                        "choose the model that it was trained from as the reference");
        }
    }

    void requireAllowed(const std::vector<std::string>& missing, std::size_t total) const
    {
        constexpr std::size_t mostNamed = 24;
        if (missing.size() == total) {
            throw Error(ErrorKind::Invalid, m_source.location, "none of its keys matches the reference's",
                        "rename them with --rename; diff --match-values can find the rules");
        }
        if (!missing.empty() && !m_context.options.fillMissing) {
            throw Error(ErrorKind::Invalid, m_source.location,
                        fmt::format("it lacks {} that the reference has: {}", countOf(missing.size(), "tensor"),
                                    listOf(missing, 5)),
                        "take them from the reference with --fill-missing");
        }
        if (!missing.empty()) {
            m_context.notes.push_back(fmt::format("Taken from the reference, {}: {}.",
                                                  countOf(missing.size(), "tensor"), listOf(missing, mostNamed)));
        }
    }

    void listUnused() const
    {
        for (std::size_t i = 0; i < m_isUsed.size(); ++i) {
            if (!m_isUsed[i]) {
                m_context.leftOut.push_back({m_source.tensors[i].key, "the reference has no such tensor"});
            }
        }
    }

    const Checkpoint& m_source;
    const Checkpoint& m_reference;
    StageContext& m_context;
    std::optional<HeadTie> m_referenceTie;
    std::vector<std::optional<std::uint32_t>> m_partners; // by the reference's tensor, a position in the source
    std::vector<bool> m_isUsed;                           // by the source's tensor
};

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    if (!context.reference) {
        return checkpoint;
    }
    takeModel(checkpoint, context);
    if (const auto positions = layouts::matchExperts(checkpoint, *context.reference)) {
        context.followMovedValues(checkpoint, *positions);
    }
    checkpoint.tensors = Likeness(checkpoint, context).tensors();
    if (std::ranges::any_of(context.reference->tensors, &Tensor::isEncoded)) {
        context.notes.emplace_back("The reference is quantized, and the export is not.");
    }
    quantization::removeDeclaration(checkpoint);
    dropTrainingValues(checkpoint);
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    return {options.like.empty() ? "" : "like", options.fillMissing ? "fill" : ""};
}

} // namespace

Stage stages::likeness()
{
    return {"likeness", applyStage, settingsOf};
}

} // namespace wscope
