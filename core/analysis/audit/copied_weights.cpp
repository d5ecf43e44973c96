#include "core/analysis/audit/peers.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/layouts/rows.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_map>

namespace wscope::checks {
namespace {

constexpr std::string_view why = "A converter or a merge that mixed up its indices leaves such copies. The model "
                                 "loads, and the values that belong here are lost.";

/// Adds, for each member of the role that repeats an earlier one, that earlier one.
void findCopies(const Subject& subject, const std::vector<std::size_t>& role,
                std::map<std::size_t, std::size_t>& originals)
{
    constexpr std::uint64_t enoughToTell = 256;
    std::unordered_map<std::uint64_t, std::vector<std::size_t>> alike;
    for (const std::size_t i : role) {
        const Stats& stats = *subject.stats[i];
        if (stats.rows.fingerprint != 0 && stats.std > 0 && stats.count >= enoughToTell &&
            isMatrix(subject.shapeOf(i))) {
            alike[stats.rows.fingerprint].push_back(i);
        }
    }
    std::erase_if(alike, [](const auto& entry) { return entry.second.size() == 1; });
    std::size_t involved = 0;
    std::ranges::for_each(alike, [&](const auto& entry) { involved += entry.second.size(); });
    // Layers that share their weights, and experts that were cloned from one MLP, repeat all through the role.
    constexpr std::size_t manyCopies = 6;
    if (involved == role.size() || (involved >= manyCopies && 4 * involved >= 3 * role.size())) {
        return;
    }
    for (const auto& [fingerprint, members] : alike) {
        const Tensor& original = subject.checkpoint.tensors[members.front()];
        for (const std::size_t i : std::span(members).subspan(1)) {
            // One storage under two keys is a tie, which the model's code made on purpose.
            const Tensor& tensor = subject.checkpoint.tensors[i];
            if (!subject.explained[i] && tensor.stored != original.stored &&
                layouts::holdSameValues(tensor.values, original.values, subject.job.silent())) {
                originals[i] = members.front();
            }
        }
    }
}

} // namespace

void copiedWeights(Subject& subject)
{
    std::map<std::size_t, std::size_t> originals;
    for (const std::vector<std::size_t>& role : subject.roles) {
        if (role.size() > 2) {
            findCopies(subject, role, originals);
        }
    }
    const auto copies = subject.tensorsWhere([&](std::size_t i) { return originals.contains(i); });
    for (const std::vector<std::size_t>& group : subject.byLayer(copies)) {
        const std::string& original = subject.keyOf(originals.at(group.front()));
        const std::string others = group.size() > 1 ? fmt::format(", and its layer has {}",
                                                                  countOf(group.size() - 1, "more copy", "more copies"))
                                                    : "";
        Finding finding = lostValuesFinding(
            subject, group.front(),
            fmt::format("{} has the same values as {}{}.", subject.keyOf(group.front()), original, others),
            std::string(why));
        std::erase(finding.peers, original);
        finding.peers.insert(finding.peers.begin(), original);
        // Either may be the copy, so both are named.
        finding.keys = subject.keysOf(group);
        std::ranges::transform(group, std::back_inserter(finding.keys),
                               [&](std::size_t i) { return subject.keyOf(originals.at(i)); });
        subject.findings.push_back(std::move(finding));
    }

    const auto stacked = subject.tensorsWhere([&](std::size_t i) {
        const std::uint64_t repeated = subject.isLearned(i) ? subject.stats[i]->rows.repeatedSlices.count : 0;
        return repeated > 0 && 2 * repeated < subject.shapeOf(i)[0] && !subject.explained[i] &&
               meaningOf(subject.keyOf(i)).isOfExperts;
    });
    subject.reportEach(stacked, [&](std::size_t i) {
        const RowFigures& rows = subject.stats[i]->rows;
        Finding finding = lostValuesFinding(subject, i,
                                            fmt::format("In {}, expert {} repeats expert {}.", subject.keyOf(i),
                                                        rows.repeatedSlices.first, rows.originalSlice),
                                            std::string(why));
        finding.element = rows.repeatedSlices.first * (subject.stats[i]->count / subject.shapeOf(i)[0]);
        return finding;
    });
}

} // namespace wscope::checks
