#include "core/analysis/audit/peers.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::checks {

bool isMatrix(const Shape& shape)
{
    return std::ranges::count_if(shape, [](std::uint64_t size) { return size > 1; }) >= 2;
}

std::vector<std::string> peersOf(const Subject& subject, std::size_t tensor)
{
    const std::vector<std::size_t>& role = subject.roleOfTensor(tensor);
    const auto own = std::ranges::lower_bound(role, subject.keyOf(tensor), naturalLess,
                                              [&](std::size_t i) -> std::string_view { return subject.keyOf(i); });
    constexpr std::ptrdiff_t farthest = 64;
    std::vector<std::size_t> near;
    for (auto peer = own - std::min<std::ptrdiff_t>(own - role.begin(), Subject::mostPeers / 2);
         peer != role.end() && peer - own < farthest && near.size() < Subject::mostPeers; ++peer) {
        if (peer != own && !subject.explained[*peer]) {
            near.push_back(*peer);
        }
    }
    return subject.peerKeysOf(near);
}

bool looksTrained(const Subject& subject)
{
    bool hasNorms = false;
    for (const std::vector<std::size_t>& role : subject.roles) {
        const KeyMeaning meaning = meaningOf(subject.keyOf(role.front()));
        if (meaning.module == ModuleKind::Norm && meaning.leaf == LeafKind::Weight) {
            hasNorms = true;
            if (subject.stats[role.front()]->std > 0) {
                return true;
            }
        }
    }
    return !hasNorms;
}

void reportJoined(Subject& subject, const std::map<std::size_t, Finding>& byTensor)
{
    const auto report = [&](const std::vector<std::size_t>& group, std::string_view scope) {
        Finding finding = byTensor.at(group.front());
        finding.keys = subject.keysOf(group);
        if (group.size() > 1) {
            finding.message +=
                fmt::format(" So it is with {} of its {}.", countOf(group.size() - 1, "more tensor"), scope);
        }
        subject.findings.push_back(std::move(finding));
    };
    const auto isFound = [&](std::size_t i) { return byTensor.contains(i); };
    std::vector<std::size_t> rest;
    for (const std::vector<std::size_t>& role : subject.roles) {
        if (role.size() > 1 && std::ranges::all_of(role, isFound)) {
            report(role, "role");
        } else {
            std::ranges::copy_if(role, std::back_inserter(rest), isFound);
        }
    }
    for (const std::vector<std::size_t>& group : subject.byLayer(rest)) {
        report(group, "layer");
    }
}

Finding lostValuesFinding(const Subject& subject, std::size_t tensor, std::string message, std::string why)
{
    return {.message = std::move(message),
            .why = std::move(why),
            .remedy =
                "Compare with an earlier checkpoint, and take the tensor from there unless this was done on purpose.",
            .repair = offer(repairs::TakeFromCheckpoint{}),
            .peers = peersOf(subject, tensor)};
}

} // namespace wscope::checks
