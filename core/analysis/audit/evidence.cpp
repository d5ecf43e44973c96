#include "core/analysis/audit/evidence.h"

#include <algorithm>

namespace wscope {

std::vector<Evidence> evidenceOf(const Finding& finding, const Checkpoint& checkpoint, const TensorIndex& index,
                                 const StatsCache& cache)
{
    std::vector<Evidence> rows;
    const auto add = [&](const std::string& key, bool isAtFault) {
        if (std::ranges::find(rows, key, &Evidence::key) != rows.end()) {
            return;
        }
        Evidence& row = rows.emplace_back(Evidence{.key = key, .isAtFault = isAtFault});
        if (const std::optional<std::size_t> position = index.find(key)) {
            row.shape = checkpoint.tensors[*position].values->shape();
            row.stats = cache.find(checkpoint.tensors[*position].values);
        }
    };
    // The peers are those of the first key, so beside them only that one is shown.
    const std::size_t mostAtFault = finding.peers.empty() ? 8 : 1;
    for (const std::string& key : std::span(finding.keys).first(std::min(finding.keys.size(), mostAtFault))) {
        add(key, true);
    }
    for (const std::string& key : finding.peers) {
        add(key, false);
    }
    return rows;
}

} // namespace wscope
