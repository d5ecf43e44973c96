#include "core/analysis/audit/subject.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <fmt/format.h>

namespace wscope::checks {

bool isMask(const Tensor& tensor, const Stats& stats)
{
    const bool isAdditive = stats.zero > 0 && stats.zero + stats.negativeInf == stats.count && stats.negativeInf > 0;
    return wscope::isMask(tensor.key, tensor.shape().size()) || (isAdditive && lastPart(tensor.key) != "weight");
}

bool Subject::isWeight(std::size_t tensor) const
{
    return links.parts[tensor] == Part::Weight || links.parts[tensor] == Part::Master;
}

bool Subject::isLearned(std::size_t tensor) const
{
    const Tensor& candidate = checkpoint.tensors[tensor];
    return isWeight(tensor) && !candidate.isCompanion && stats[tensor] && stats[tensor]->count > 0 &&
           isFloat(candidate.values->dtype()) && !isMask(candidate, *stats[tensor]) &&
           !isBuffer(candidate.key, candidate.shape().size());
}

std::vector<std::size_t> Subject::tensorsWhere(const std::function<bool(std::size_t)>& holds) const
{
    std::vector<std::size_t> tensors;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        job.throwIfStopped();
        if (holds(i)) {
            tensors.push_back(i);
        }
    }
    const auto key = [&](std::size_t i) -> std::string_view { return checkpoint.tensors[i].key; };
    if (!std::ranges::is_sorted(tensors, naturalLess, key)) {
        std::ranges::stable_sort(tensors, naturalLess, key);
    }
    return tensors;
}

std::vector<std::string> Subject::keysOf(std::span<const std::size_t> tensors) const
{
    std::vector<std::string> keys;
    for (const std::size_t tensor : tensors) {
        keys.push_back(checkpoint.tensors[tensor].key);
    }
    return keys;
}

std::vector<std::string> Subject::peerKeysOf(std::span<const std::size_t> tensors) const
{
    return keysOf(tensors.first(std::min(tensors.size(), mostPeers)));
}

bool Subject::hasShape(std::size_t tensor) const
{
    const Tensor& candidate = checkpoint.tensors[tensor];
    const bool isUndecoded = candidate.encoding && candidate.encoding->state != Encoding::State::Decoded;
    return !isUndecoded && isFloat(candidate.values->dtype()) && candidate.elements() > 0;
}

bool Subject::hasFound(std::string_view check) const
{
    return std::ranges::find(findings, check, &Finding::check) != findings.end();
}

bool Subject::isWhole() const
{
    return !checkpoint.isSubset && checkpoint.damage.empty() && !declaresAdapter(checkpoint) && !hasFound("rank-piece");
}

std::vector<std::size_t> Subject::tokenEmbeddings() const
{
    std::vector<std::size_t> tables;
    std::ranges::copy_if(structure.outside, std::back_inserter(tables), [&](std::size_t i) {
        if (!hasShape(i) || shapeOf(i).size() != 2) {
            return false;
        }
        const KeyMeaning meaning = meaningOf(structure.keys[i]);
        return meaning.module == ModuleKind::TokenEmbedding && meaning.leaf == LeafKind::Weight &&
               !isOfAnotherModality(structure.keys[i]) && !isAdapterKey(structure.keys[i]);
    });
    std::ranges::stable_sort(tables, std::greater(), [&](std::size_t i) { return shapeOf(i)[0]; });
    return tables;
}

std::vector<std::string> Subject::declaredKindsOf(const Stack& stack) const
{
    return declaredLayerKindsOf(checkpoint, stack.layers.rbegin()->first + 1);
}

std::vector<std::vector<std::size_t>> Subject::byLayer(std::span<const std::size_t> tensors) const
{
    std::map<std::string_view, std::vector<std::size_t>, decltype(&naturalLess)> layers(naturalLess);
    for (const std::size_t tensor : tensors) {
        const std::string_view key = keyOf(tensor);
        const std::optional<LayerKey> place = layerKeyOf(key);
        layers[key.substr(0, key.size() - (place ? place->rest.size() : 0))].push_back(tensor);
    }
    std::vector<std::vector<std::size_t>> groups;
    groups.reserve(layers.size());
    for (auto& [layer, group] : layers) {
        groups.push_back(std::move(group));
    }
    return groups;
}

void Subject::takeStatistics(const StatsCache& scanned)
{
    cache = &scanned;
    stats.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        job.throwIfStopped();
        stats.push_back(scanned.peek(tensor.values));
    }
    optimizers = findOptimizers(checkpoint);
}

void Subject::groupByRole()
{
    std::unordered_map<std::string, std::uint32_t> positions;
    rolePositions.resize(stats.size());
    for (const std::size_t i :
         tensorsWhere([&](std::size_t each) { return isLearned(each) && stats[each]->finite() > 0; })) {
        const std::string name = peerRoleOf(logicalKeyOf(checkpoint.tensors[i])) + static_cast<char>(shapeOf(i).size());
        const auto [place, isNew] = positions.try_emplace(name, static_cast<std::uint32_t>(roles.size()));
        (isNew ? roles.emplace_back() : roles[place->second]).push_back(i);
        rolePositions[i] = place->second;
    }
}

void Subject::reportEach(std::span<const std::size_t> tensors, const std::function<Finding(std::size_t)>& describe)
{
    const std::size_t apart = tensors.size() <= mostApart ? tensors.size() : mostApart / 2;
    for (const std::size_t tensor : tensors.first(apart)) {
        findings.push_back(describe(tensor));
        findings.back().keys.insert(findings.back().keys.begin(), keyOf(tensor));
    }
    if (apart < tensors.size()) {
        findings.push_back(findingForTheRest(findings.back(), keysOf(tensors.subspan(apart))));
    }
}

void Subject::reportEach(const std::map<std::size_t, Finding>& byTensor)
{
    if (!byTensor.empty()) {
        reportEach(tensorsWhere([&](std::size_t i) { return byTensor.contains(i); }),
                   [&](std::size_t i) { return byTensor.at(i); });
    }
}

Finding findingForTheRest(Finding like, std::vector<std::string> keys)
{
    like.message = fmt::format("The same holds for {}: {}.", countOf(keys.size(), "more tensor"), listOf(keys));
    like.keys = std::move(keys);
    like.element.reset();
    like.peers.clear();
    // The others each need a shape or an element of their own.
    const auto suitsAny = [](const auto& action) {
        return std::holds_alternative<repairs::ReplaceNotFinite>(action) ||
               std::holds_alternative<repairs::ClampAtZero>(action) ||
               std::holds_alternative<repairs::TakeFromCheckpoint>(action);
    };
    like.repair = like.repair && suitsAny(like.repair->action) ? like.repair : nullptr;
    return like;
}

} // namespace wscope::checks
