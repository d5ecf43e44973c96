#include "core/analysis/audit/peers.h"
#include "core/analysis/statistics/row_peaks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

constexpr std::string_view unwritten = "A shard that was never written, or a merge that missed it, leaves zeros. The "
                                       "model loads, and this part does nothing.";

bool isZero(const Stats& stats)
{
    return stats.zero == stats.count;
}

bool isConstant(const Stats& stats)
{
    return stats.min == stats.max && stats.finite() == stats.count;
}

KeyMeaning meaningOfTensor(const Subject& subject, std::size_t tensor)
{
    return meaningOf(logicalKeyOf(subject.checkpoint.tensors[tensor]));
}

/// Judges the roles in which every member is alike, where no peer can stand out.
class UniformRoles {
public:
    explicit UniformRoles(const Subject& subject)
        : m_subject(subject), m_isTrained(looksTrained(subject)), m_isDeclared(declaresModel(subject.checkpoint))
    {
        std::size_t matrices = 0;
        std::size_t varied = 0;
        for (const std::vector<std::size_t>& role : subject.roles) {
            if (isMatrix(subject.shapeOf(role.front()))) {
                ++matrices;
                varied += isConstant(*subject.stats[role.front()]) ? 0 : 1;
                const ModuleKind kind = meaningOfTensor(subject, role.front()).module;
                m_hasZeroAttention |= kind == ModuleKind::AttentionOutput && isZero(*subject.stats[role.front()]);
                m_hasZeroMlp |= kind == ModuleKind::Down && isZero(*subject.stats[role.front()]);
            }
        }
        m_isMostlyVaried = 2 * varied > matrices;
    }

    /// True if no way of initialising or training a model leaves this role constant.
    bool mustVary(const std::vector<std::size_t>& role) const
    {
        const std::string& key = m_subject.keyOf(role.front());
        const KeyMeaning meaning = meaningOfTensor(m_subject, role.front());
        if (!m_isMostlyVaried || mayStartAtZero(key) || meaning.leaf == LeafKind::Bias ||
            !isMatrix(m_subject.shapeOf(role.front()))) {
            return false;
        }
        if (isProjection(meaning.module) && (meaning.leaf == LeafKind::Weight || meaning.isOfExperts)) {
            // Some recipes start both branches of each layer at zero.
            const bool isOutput = meaning.module == ModuleKind::AttentionOutput || meaning.module == ModuleKind::Down;
            return (role.size() > 1 || m_isDeclared) &&
                   (m_isTrained || !isOutput || !m_hasZeroAttention || !m_hasZeroMlp);
        }
        const bool isTable = meaning.module == ModuleKind::TokenEmbedding || meaning.module == ModuleKind::Head;
        const bool isInLayers = role.size() > 1 && meaning.module != ModuleKind::Norm && !meaning.isEmbedding();
        return m_isTrained && m_isDeclared && meaning.leaf == LeafKind::Weight && (isTable || isInLayers);
    }

private:
    const Subject& m_subject;
    bool m_isTrained;
    bool m_isDeclared;
    bool m_isMostlyVaried = false;
    bool m_hasZeroAttention = false;
    bool m_hasZeroMlp = false;
};

std::vector<std::size_t> membersWhere(const Subject& subject, const std::vector<std::size_t>& role,
                                      bool (*holds)(const Stats&))
{
    std::vector<std::size_t> members;
    std::ranges::copy_if(role, std::back_inserter(members), [&](std::size_t i) { return holds(*subject.stats[i]); });
    return members;
}

void reportWholeRole(Subject& subject, const std::vector<std::size_t>& role, std::string_view state,
                     std::string_view why)
{
    if (subject.explained[role.front()]) {
        return;
    }
    const std::string& key = subject.keyOf(role.front());
    Finding finding = lostValuesFinding(
        subject, role.front(),
        role.size() == 1 ? fmt::format("{} is {}.", key, state)
                         : fmt::format("{} is {} in all {}.", roleOf(key), state, countOf(role.size(), "layer")),
        std::string(why));
    finding.keys = subject.keysOf(role);
    finding.peers.clear();
    subject.findings.push_back(std::move(finding));
}

/// Weight decay and pruning leave zero rows here and there; a lost shard or head leaves them side by side.
bool isUnbrokenBlock(const ZeroLines& lines, std::uint64_t all)
{
    constexpr std::uint32_t shortest = 8;
    constexpr double byChance = 1e-9;
    if (lines.runLength < shortest || lines.runLength >= all) {
        return false;
    }
    const double share =
        static_cast<double>(lines.count - lines.runLength) / static_cast<double>(all - lines.runLength);
    return std::pow(share, lines.runLength) * static_cast<double>(all) < byChance;
}

std::uint64_t rowsOf(const Subject& subject, std::size_t tensor)
{
    const TensorSource& values = *subject.checkpoint.tensors[tensor].values;
    return values.elements() / std::max<std::uint64_t>(1, rowLengthOf(values.dtype(), values.shape()));
}

bool hasHeadsAlong(ModuleKind kind, std::string_view lines)
{
    return lines == "rows" ? kind >= ModuleKind::Query && kind <= ModuleKind::Value
                           : kind == ModuleKind::AttentionOutput;
}

std::string describeRun(const Subject& subject, std::size_t tensor, const ZeroLines& lines, std::string_view noun,
                        std::uint64_t all)
{
    const Shape& shape = subject.shapeOf(tensor);
    const std::uint64_t last = lines.runStart + lines.runLength - 1;
    std::string place;
    if (shape.size() == 3 && all > shape[0]) {
        place = fmt::format(", starting at {}", formatIndex({lines.runStart / shape[1], lines.runStart % shape[1], 0}));
    } else if (const auto head = declaredSizeOf(subject.checkpoint, SizeField::HeadSize);
               head && lines.runStart % head->size == 0 && lines.runLength == head->size &&
               hasHeadsAlong(meaningOfTensor(subject, tensor).module, noun)) {
        place = fmt::format(", which is head {}", lines.runStart / head->size);
    }
    return fmt::format("In {}, {} {} to {} of {} are all zeros{}.", subject.keyOf(tensor), noun, lines.runStart, last,
                       formatInteger(all), place);
}

/// Adds the members of a role that have a block of dead rows, or of dead columns.
void findDeadLines(const Subject& subject, const std::vector<std::size_t>& role, bool columns,
                   std::map<std::size_t, Finding>& found)
{
    const auto linesOf = [&](std::size_t i) {
        return columns ? subject.stats[i]->rows.zeroColumns : subject.stats[i]->rows.zeroRows;
    };
    const auto withZeros =
        static_cast<std::size_t>(std::ranges::count_if(role, [&](std::size_t i) { return linesOf(i).count > 1; }));
    if (withZeros == 0 || mayStartAtZero(subject.keyOf(role.front()))) {
        return;
    }
    const KeyMeaning meaning = meaningOfTensor(subject, role.front());
    const bool isTable = meaning.module == ModuleKind::TokenEmbedding || meaning.module == ModuleKind::Head;
    for (const std::size_t i : role) {
        const ZeroLines lines = linesOf(i);
        const std::uint64_t all = columns ? subject.shapeOf(i).back() : rowsOf(subject, i);
        if (subject.explained[i] || found.contains(i) || isZero(*subject.stats[i]) || meaning.leaf == LeafKind::Bias ||
            meaning.module == ModuleKind::OtherEmbedding || meaning.module == ModuleKind::Norm) {
            continue;
        }
        // Padding for a kernel or a vocabulary is a small block that every layer has, and pruning shows in most.
        const bool standsOut = role.size() > 1 && 2 * withZeros <= role.size() && !isTable;
        const bool isLarge =
            3 * std::uint64_t{lines.runLength} >= all + (meaning.module == ModuleKind::QueryKeyValue ? 1 : 0) &&
            (isTable || isProjection(meaning.module));
        const std::string_view noun = columns ? "columns" : "rows";
        std::string message;
        if (isUnbrokenBlock(lines, all) && (standsOut || isLarge)) {
            message = describeRun(subject, i, lines, noun, all);
        } else if (withZeros == 1 && role.size() > 2 && i != role.front() && subject.shapeOf(i).size() == 2 &&
                   lines.count >= 8 && 5 * std::uint64_t{lines.count} >= 2 * all) {
            message = fmt::format("In {}, {} of {} {} are all zeros, and none of its peers' are.", subject.keyOf(i),
                                  formatInteger(lines.count), formatInteger(all), noun);
        } else {
            continue;
        }
        found[i] = lostValuesFinding(subject, i, std::move(message), std::string(unwritten));
        found[i].element = columns ? lines.runStart : lines.runStart * (subject.stats[i]->count / all);
    }
}

} // namespace

void zeroMatrices(Subject& subject)
{
    const UniformRoles uniform(subject);
    std::vector<std::size_t> zeroed;
    for (const std::vector<std::size_t>& role : subject.roles) {
        const std::vector<std::size_t> zeros = membersWhere(subject, role, isZero);
        if (zeros.size() == role.size()) {
            if (uniform.mustVary(role)) {
                reportWholeRole(subject, role, "all zeros", unwritten);
            }
        } else if (!zeros.empty()) {
            const KeyMeaning meaning = meaningOfTensor(subject, role.front());
            // A residual block may start with a zero in its last norm, but then many do.
            const bool isLoneNorm = meaning.module == ModuleKind::Norm && meaning.leaf == LeafKind::Weight &&
                                    zeros.size() == 1 && role.size() > 3;
            std::ranges::copy_if(zeros, std::back_inserter(zeroed), [&](std::size_t i) {
                return !subject.explained[i] && (subject.shapeOf(i).size() >= 2 || isLoneNorm);
            });
        }
    }
    std::map<std::size_t, Finding> found;
    for (const std::size_t i : zeroed) {
        found[i] = lostValuesFinding(
            subject, i, fmt::format("{} is all zeros, unlike other tensors of its role.", subject.keyOf(i)),
            std::string(unwritten));
    }
    reportJoined(subject, found);
}

void constantMatrices(Subject& subject)
{
    constexpr std::string_view why = "Every output of it is the same, as when a buffer is saved before it is filled. "
                                     "The model loads, and gives nonsense.";
    constexpr std::uint64_t enoughToTell = 64;
    const UniformRoles uniform(subject);
    std::vector<std::size_t> found;
    for (const std::vector<std::size_t>& role : subject.roles) {
        const auto constants = membersWhere(subject, role, [](const Stats& stats) {
            return isConstant(stats) && !isZero(stats) && stats.count >= enoughToTell;
        });
        if (constants.size() == role.size() && uniform.mustVary(role)) {
            reportWholeRole(subject, role, "one constant", why);
        } else if (!constants.empty() && 2 * membersWhere(subject, role, isConstant).size() <= role.size()) {
            std::ranges::copy_if(constants, std::back_inserter(found),
                                 [&](std::size_t i) { return !subject.explained[i] && isMatrix(subject.shapeOf(i)); });
        }
    }
    subject.reportEach(found, [&](std::size_t i) {
        return lostValuesFinding(subject, i,
                                 fmt::format("Every value of {} is {}, unlike other tensors of its role.",
                                             subject.keyOf(i), formatNumber(subject.stats[i]->min)),
                                 std::string(why));
    });
}

void deadRows(Subject& subject)
{
    std::map<std::size_t, Finding> found;
    for (const std::vector<std::size_t>& role : subject.roles) {
        for (const std::size_t i : role) {
            const OddSlices faint = subject.stats[i]->rows.faintSlices;
            if (faint.count == 0 || subject.explained[i] || isZero(*subject.stats[i]) ||
                !meaningOfTensor(subject, i).isOfExperts || mayStartAtZero(subject.keyOf(i))) {
                continue;
            }
            const std::string others = faint.count > 1 ? fmt::format(", and so are {} more", faint.count - 1) : "";
            found[i] = lostValuesFinding(
                subject, i,
                fmt::format("In {}, expert {} is zero or under 1% of the others' size{}.", subject.keyOf(i),
                            faint.first, others),
                "The model loads, and the tokens that are routed to this expert get nothing from it.");
            found[i].element = faint.first * (subject.stats[i]->count / subject.shapeOf(i)[0]);
        }
        findDeadLines(subject, role, false, found);
        findDeadLines(subject, role, true, found);
    }
    reportJoined(subject, found);
}

} // namespace wscope::checks
