#include "core/merge/partners.h"

#include "core/analysis/compare/logical_pairs.h"
#include "core/checkpoint/encoding.h"
#include "core/formats/side_files/training_files.h"
#include "core/layouts/experts.h"
#include "core/layouts/rows.h"
#include "core/training/parameters.h"

#include <fmt/format.h>

namespace wscope {
namespace {

/// One side, and which of its tensors must have a match.
struct Side {
    Side(const Checkpoint& of, const Selection& selection)
        : checkpoint(of), links(linkParameters(of)), matches(of.tensors.size())
    {
        const TrainingFiles training(of);
        for (std::size_t i = 0; i < of.tensors.size(); ++i) {
            const Tensor& tensor = of.tensors[i];
            isWanted.push_back((links.parts[i] == Part::Weight || links.parts[i] == Part::Master) &&
                               !tensor.isCompanion && !training.holds(tensor) &&
                               selection.selects(logicalKeyOf(tensor)));
        }
    }

    /// A weight and its master copy stand for each other where the other side has only one.
    const Tensor* matchOf(std::size_t tensor) const
    {
        if (matches[tensor] != nullptr || !links.parameterOf[tensor]) {
            return matches[tensor];
        }
        const Parameter& parameter = links.parameters[*links.parameterOf[tensor]];
        const std::optional<std::size_t> twin = parameter.master == tensor ? parameter.weight : parameter.master;
        return twin ? matches[*twin] : nullptr;
    }

    const Checkpoint& checkpoint;
    ParameterLinks links;
    std::vector<const Tensor*> matches;
    std::vector<bool> isWanted;
};

[[noreturn]] void refuseMissing(const Checkpoint& lacking, const Tensor& tensor, const Checkpoint& holder)
{
    throw Error(ErrorKind::Invalid, lacking.location,
                fmt::format("it has no match for '{}' of {}", logicalKeyOf(tensor), holder.location),
                "see how the two line up with wscope diff, or leave that key out (--drop)");
}

void requireAllMatched(const Side& side, const Checkpoint& other)
{
    for (std::size_t i = 0; i < side.matches.size(); ++i) {
        if (side.isWanted[i] && side.matchOf(i) == nullptr) {
            refuseMissing(other, side.checkpoint.tensors[i], side.checkpoint);
        }
    }
}

} // namespace

std::vector<SourcePtr> partnersOf(const Checkpoint& model, Checkpoint other, const Selection& selection, const Job& job)
{
    if (model.abilities.usesGgmlNames != other.abilities.usesGgmlNames) {
        throw Error(ErrorKind::Invalid, other.location,
                    fmt::format("only one of it and {} is in GGUF's layout, which reorders rows", model.location),
                    "use the model that the GGUF file was converted from");
    }
    layouts::matchExperts(other, model);
    Alignment alignment = align(model, other);
    dropCompanions(alignment, model, other);
    pairTiedNames(alignment, model, other);
    Side left(model, selection);
    Side right(other, selection);
    for (const bool tied : {false, true}) {
        for (const Pair& pair : alignment.pairs) {
            if (!pair.left || !pair.right || pair.standsInForTie != tied) {
                continue;
            }
            const Tensor& match = other.tensors[*pair.right];
            const Tensor*& known = left.matches[*pair.left];
            // One tensor here cannot stand for two that differ there.
            if (known != nullptr && right.isWanted[*pair.right] && known->values != match.values &&
                !layouts::holdSameValues(known->values, match.values, job.silent())) {
                refuseMissing(model, match, other);
            }
            known = known != nullptr ? known : &match;
            right.matches[*pair.right] = &model.tensors[*pair.left];
        }
    }
    requireAllMatched(left, other);
    requireAllMatched(right, model);
    std::vector<SourcePtr> partners(model.tensors.size());
    for (std::size_t i = 0; i < partners.size(); ++i) {
        if (!left.isWanted[i]) {
            continue;
        }
        const SourcePtr& own = model.tensors[i].values;
        partners[i] = left.matchOf(i)->values;
        if (const Error* problem = own->problem() != nullptr ? own->problem() : partners[i]->problem()) {
            throw Error(*problem);
        }
        if (own->shape() != partners[i]->shape()) {
            throw Error(ErrorKind::Invalid, other.location,
                        fmt::format("'{}' has shape {} there, but {} in {}", logicalKeyOf(*left.matchOf(i)),
                                    formatIndex(partners[i]->shape()), formatIndex(own->shape()), model.location),
                        "give both one shape first, as by resizing a vocabulary, or leave that key out (--drop)");
        }
    }
    return partners;
}

} // namespace wscope
