#include "core/service/parts.h"

#include "core/analysis/maps/parts.h"
#include "core/analysis/maps/vocabulary.h"
#include "core/service/hosts/client.h"
#include "core/service/metric.h"

namespace wscope::service {
namespace {

void addFigures(Ranking::Row& row, const Difference* change)
{
    if (change == nullptr) {
        row.numbers.resize(row.numbers.size() + 4);
        return;
    }
    const double cosine = change->cosine();
    row.numbers.insert(row.numbers.end(), {sizeOf(*change), change->distance(), change->maxAbs(),
                                           std::isnan(cosine) ? std::nullopt : std::optional(cosine)});
}

Ranking::Row rowOf(const PartLayout& layout, std::uint64_t part, std::span<const std::string> vocabulary)
{
    return {.texts = {labelOfPart(layout, part, vocabulary)}, .numbers = {static_cast<double>(part)}};
}

} // namespace

std::optional<PartLayout> partLayoutOf(const Snapshot& snapshot, std::uint32_t position)
{
    const Tensor& tensor = snapshot.tensor(position);
    if (!tensor.isReadable() || tensor.isCompanion) {
        return std::nullopt;
    }
    return PartFinder(*snapshot.checkpoint).layoutOf(snapshot.keyOf(position), tensor.values->shape());
}

Ranking partsOfTensor(const Snapshot& snapshot, std::uint32_t position, const Job& job)
{
    if (const auto hosted = hosts::nameOf(*snapshot.checkpoint)) {
        return hosts::parts({hosted->host, {.tensor = {hosted->name, false, position}}}, {}, job);
    }
    const PartLayout layout = partLayoutOf(snapshot, position).value();
    const TensorSource& values = *snapshot.tensor(position).values;
    job.beginStage("Measuring the parts", values.bytes());
    const auto vocabulary =
        layout.kind == PartKind::Tokens ? vocabularyOf(*snapshot.checkpoint) : std::vector<std::string>();
    Ranking ranking;
    for (const Stats& stats : statsOfParts(values, layout, job)) {
        Ranking::Row& row = ranking.rows.emplace_back(rowOf(layout, ranking.rows.size(), vocabulary));
        row.numbers.insert(row.numbers.end(), {faultIn(stats).value_or(stats.l2), stats.std, stats.mean,
                                               stats.largestMagnitude(), stats.zeroShare()});
    }
    return ranking;
}

Ranking partsOfPair(const PairValues& pair, const Job& job)
{
    if (const auto hosted = hosts::nameOf(pair.difference.value().source())) {
        return hosts::parts(*hosted, pair.parts, job);
    }
    const PartLayout& layout = pair.parts.value();
    const TensorSource& left = *pair.left->source();
    const TensorSource& right = *pair.right->source();
    job.beginStage("Comparing the parts", left.bytes() + right.bytes());
    const auto vocabulary =
        layout.kind == PartKind::Tokens ? std::span(pair.vocabulary.get(job)) : std::span<const std::string>();
    Ranking ranking;
    for (const Difference& change : changesOfParts(left, right, layout, job)) {
        addFigures(ranking.rows.emplace_back(rowOf(layout, ranking.rows.size(), vocabulary)), &change);
    }
    return ranking;
}

Ranking leadingParts(const ComparisonState& state, PartKind kind)
{
    Ranking ranking;
    for (const PartChange& part : state.conclusions->leading[static_cast<std::size_t>(kind)]) {
        const std::string& key = state.comparison.keyOf(part.pair);
        ranking.rows.push_back({key, {part.label, key}, {static_cast<double>(part.index), sizeOf(part.change)}});
    }
    return ranking;
}

Ranking changesOfPairs(const Comparison& comparison, std::span<const std::uint32_t> pairs)
{
    Ranking ranking;
    for (const std::uint32_t pair : pairs) {
        const std::string& key = comparison.keyOf(pair);
        addFigures(ranking.rows.emplace_back(Ranking::Row{key, {key}}), comparison.results[pair].figures());
    }
    return ranking;
}

} // namespace wscope::service
