#include "core/formats/model_parallel/joiner.h"

#include "core/io/location.h"
#include "core/layouts/rows.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace wscope::model_parallel {

using layouts::Join;

Joiner::Joiner(const layouts::Framework& framework, std::size_t tensorRanks, std::span<const std::string> paths,
               std::span<const FileContents> files)
    : m_framework(framework), m_tensorRanks(tensorRanks), m_paths(paths)
{
    for (const FileContents& file : files) {
        m_lost = m_lost ? m_lost : file.failure;
    }
}

void Joiner::add(const std::string& key, std::size_t tensorRank, std::size_t file, const Tensor& piece)
{
    const auto [place, isNew] = m_pieces.try_emplace(key, m_tensorRanks);
    if (isNew) {
        m_order.push_back(key);
        const std::optional<layouts::Match> match = matchOf(m_framework, key);
        if (match && match->mapping->slots[0] == layouts::Slot::Output && piece.shape().size() == 2) {
            m_outputPieces.emplace(match->layer.value_or(0), piece.shape());
        }
    }
    place->second[tensorRank].push_back({piece.stored, file});
}

void Joiner::finish(CheckpointBuilder& builder, std::string_view root) const
{
    for (const std::string& key : m_order) {
        Nesting nesting;
        if (!root.empty()) {
            nesting = {{StepKind::TextKey, static_cast<std::uint32_t>(root.size())},
                       {StepKind::TextKey, static_cast<std::uint32_t>(key.size() - root.size() - 1)}};
        }
        builder.addTensor(makeTensor(key, join(key, m_pieces.at(key), builder), std::move(nesting)));
    }
}

void Joiner::addReplica(const std::string& key, const Piece& used, const Piece& copy, CheckpointBuilder& builder) const
{
    const std::string& path = m_paths[copy.file];
    if (used.source->problem() != nullptr || copy.source->problem() != nullptr) {
        return;
    }
    if (used.source->shape() != copy.source->shape() || used.source->dtype() != copy.source->dtype()) {
        builder.addDamage(malformed(path, fmt::format("its copy of {} has another shape or dtype", inQuotes(key))),
                          {key});
    } else {
        builder.checkpoint.replicas.push_back(
            {key, joinLocation(baseName(parentOf(path)), baseName(path)), used.source, copy.source});
    }
}

Join Joiner::joinOf(const layouts::Match& match, const Shape& piece) const
{
    const Join join = match.mapping->join;
    if (join == Join::Columns && match.isBias) {
        return Join::Same;
    }
    if (join == Join::RowsOrColumns && !m_outputPieces.empty() && piece.size() == 2) {
        return piece[1] < m_outputPieces.begin()->second[0] ? Join::Columns : Join::Rows;
    }
    return join;
}

/// A rank's O has a column for each of its rows of Q.
std::optional<std::uint64_t> Joiner::queryRowsOf(const layouts::Match& match) const
{
    const auto found = m_outputPieces.find(match.layer.value_or(0));
    return found != m_outputPieces.end() ? std::optional(found->second[1]) : std::nullopt;
}

SourcePtr Joiner::join(const std::string& key, const Pieces& pieces, CheckpointBuilder& builder) const
{
    const Piece& first = std::ranges::find_if_not(pieces, &std::vector<Piece>::empty)->front();
    const Shape& shape = first.source->shape();
    const std::string& where = m_paths[first.file];
    const auto unjoinable = [&](const Error& why) { return unreadableSource(first.source->dtype(), shape, why); };
    const std::optional<layouts::Match> match = matchOf(m_framework, key);
    if (!match && m_tensorRanks > 1) {
        return unjoinable({ErrorKind::Unsupported, where,
                           fmt::format("no rule says how the ranks' pieces of {} join", inQuotes(key)),
                           "open one rank's file to see its piece"});
    }
    const Join join = m_tensorRanks > 1 ? joinOf(*match, shape) : Join::Same;
    std::vector<SourcePtr> byRank;
    for (const std::vector<Piece>& copies : pieces) {
        for (const Piece& copy : copies) {
            if (const Piece& used = join == Join::Same ? first : copies.front(); &copy != &used) {
                addReplica(key, used, copy, builder);
            }
        }
        if (copies.empty() && join != Join::Same) {
            return unjoinable(
                m_lost.value_or(malformed(where, fmt::format("another rank lacks its piece of {}", inQuotes(key)))));
        }
        if (!copies.empty()) {
            byRank.push_back(copies.front().source);
        }
    }
    if (join == Join::Same) {
        return first.source;
    }
    const std::size_t axis = join == Join::Columns ? 1 : 0;
    const auto isUnlike = [&](const SourcePtr& piece) {
        return piece->shape() != shape || piece->problem() != nullptr;
    };
    if (const auto odd = std::ranges::find_if(byRank, isUnlike);
        odd != byRank.end() || shape.size() <= axis || !isPlain(first.source->dtype())) {
        return unjoinable(
            odd != byRank.end() && (*odd)->problem() != nullptr
                ? *(*odd)->problem()
                : malformed(where, fmt::format("the ranks' pieces of {} do not fit together", inQuotes(key))));
    }
    std::vector<std::uint64_t> partRows{shape[0]};
    if (join == Join::GateThenUp) {
        partRows = {shape[0] / 2, shape[0] - shape[0] / 2};
    } else if (const std::uint64_t queries = queryRowsOf(*match).value_or(shape[0]); join == Join::QueryKeyValue) {
        if (queries >= shape[0] || (shape[0] - queries) % 2 != 0) {
            return unjoinable(malformed(where, fmt::format("the rows of {} do not fit its o_proj", inQuotes(key))));
        }
        partRows = {queries, (shape[0] - queries) / 2, (shape[0] - queries) / 2};
    }
    std::vector<SourcePtr> ordered;
    std::uint64_t start = 0;
    for (const std::uint64_t rows : partRows) {
        std::ranges::transform(byRank, std::back_inserter(ordered),
                               [&](const SourcePtr& piece) { return layouts::rowRange(piece, start, rows); });
        start += rows;
    }
    return layouts::concatenated(ordered, axis, where, key);
}

void absorbAllButTensors(std::vector<FileContents>& files, CheckpointBuilder& builder,
                         const std::function<bool(std::string_view key)>& keeps)
{
    bool isFirst = true;
    for (FileContents& file : files) {
        Checkpoint& own = file.builder.checkpoint;
        const bool takesValues = !file.failure && std::exchange(isFirst, false);
        own.tensors.clear();
        std::erase_if(own.values, [&](const PlainValue& value) { return !takesValues || !keeps(value.key); });
        // What was found in one rank's tensors does not hold for the joined ones.
        std::erase_if(own.findings, [](const Finding& finding) { return finding.severity == Severity::Note; });
        builder.absorb(std::move(file.builder));
    }
}

} // namespace wscope::model_parallel
