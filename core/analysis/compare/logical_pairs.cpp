#include "core/analysis/compare/logical_pairs.h"

#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/ties.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope {
namespace {

using Side = std::optional<std::uint32_t> Pair::*;

bool unties(const Checkpoint& checkpoint)
{
    const PlainValue* setting = checkpoint.findValue(tiedSetting);
    return setting != nullptr && !setting->value.isTrue();
}

/// `full` holds the names that `lean` leaves out.
void pairTiesOf(Alignment& alignment, const Checkpoint& full, Side fullSide, const Checkpoint& lean, Side leanSide)
{
    if (std::ranges::all_of(alignment.pairs, [&](const Pair& pair) { return (pair.*leanSide).has_value(); })) {
        return;
    }
    std::unordered_map<const TensorSource*, std::uint32_t> partners;
    for (const Pair& pair : alignment.pairs) {
        if (pair.left && pair.right) {
            // An edit that ties or removes a name is a change, and must show in its review.
            if (full.tensors[*(pair.*fullSide)].stored == lean.tensors[*(pair.*leanSide)].stored) {
                return;
            }
            partners.emplace(full.tensors[*(pair.*fullSide)].stored.get(), *(pair.*leanSide));
        }
    }
    const std::optional<HeadTie> fullTie = headTieOf(full);
    const std::optional<HeadTie> leanTie = headTieOf(lean);
    const bool fillsHead = fullTie && leanTie && leanTie->head == nullptr && (leanTie->isTied || fullTie->isTied);
    for (Pair& pair : alignment.pairs) {
        if (pair.*leanSide) {
            continue;
        }
        const Tensor& tensor = full.tensors[*(pair.*fullSide)];
        const bool isHead = fullTie && fullTie->head == &tensor;
        const auto partner = partners.find((isHead && fillsHead ? fullTie->embedding : &tensor)->stored.get());
        if (partner != partners.end() && !(isHead && unties(lean))) {
            pair.*leanSide = partner->second;
            pair.standsInForTie = true;
            pair.isNamedByLeft = fullSide == &Pair::left;
            alignment.notes.push_back(
                fmt::format("{} is stored on one side only, and is held against {}, to which it is tied.", tensor.key,
                            lean.tensors[partner->second].key));
        }
    }
}

} // namespace

void dropCompanions(Alignment& alignment, const Checkpoint& left, const Checkpoint& right)
{
    std::unordered_set<const Encoding*> alike;
    for (const Pair& pair : alignment.pairs) {
        if (pair.left && pair.right && left.tensors[*pair.left].isEncoded() && right.tensors[*pair.right].isEncoded()) {
            const Encoding& a = *left.tensors[*pair.left].encoding;
            const Encoding& b = *right.tensors[*pair.right].encoding;
            if ((a.scheme == b.scheme && a.summary == b.summary) || a.state != b.state) {
                alike.insert({&a, &b});
            }
        }
    }
    const auto isSpare = [&](const Checkpoint& side, std::optional<std::uint32_t> position) {
        return position && side.tensors[*position].isCompanion &&
               !alike.contains(side.tensors[*position].encoding.get());
    };
    for (Pair& pair : alignment.pairs) {
        pair.isNamedByLeft = pair.left && pair.right && !left.tensors[*pair.left].encoding &&
                             logicalKeyOf(right.tensors[*pair.right]) != right.tensors[*pair.right].key;
        pair.left = isSpare(left, pair.left) ? std::nullopt : pair.left;
        pair.right = isSpare(right, pair.right) ? std::nullopt : pair.right;
    }
    if (std::erase_if(alignment.pairs, [](const Pair& pair) { return !pair.left && !pair.right; }) > 0) {
        sortPairs(alignment, left, right);
    }
}

void pairTiedNames(Alignment& alignment, const Checkpoint& left, const Checkpoint& right)
{
    constexpr std::size_t mostNotes = 8;
    const std::size_t notes = alignment.notes.size();
    pairTiesOf(alignment, left, &Pair::left, right, &Pair::right);
    pairTiesOf(alignment, right, &Pair::right, left, &Pair::left);
    if (alignment.notes.size() > notes) {
        alignment.notes.resize(std::min(alignment.notes.size(), notes + mostNotes));
        sortPairs(alignment, left, right);
    }
}

} // namespace wscope
