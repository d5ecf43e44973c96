#include "ui/compare/comparison_tree_model.h"

#include "core/base/numbers.h"
#include "ui/base/text.h"

namespace wscope::ui {
namespace {

QString typeText(const Tensor* tensor)
{
    return tensor == nullptr ? "–" : dtypeCell(*tensor) + " " + shapeCell(*tensor);
}

/// Where "816 of 1,089" is too wide for the column, the total goes.
QString differingText(const Changes& changes)
{
    constexpr int widest = 10;
    const QString whole = integerText(changes.differing) + " of " + integerText(changes.pairs);
    return whole.size() <= widest
               ? whole
               : toQt(formatCount(changes.differing)) + (changes.differing == 1 ? " differs" : " differ");
}

int rankOf(Total total)
{
    constexpr std::array ranks{0, 2, 1};
    return ranks[static_cast<std::size_t>(total)];
}

} // namespace

QString statusText(Status status)
{
    static const QStringList texts = {"pending",     "identical", "cast",       "close",     "changed",
                                      "other shape", "only left", "only right", "unreadable"};
    return texts[static_cast<int>(status)];
}

Tone toneOf(Status status)
{
    switch (status) {
    case Status::Pending:
    case Status::Identical:
        return Tone::Muted;
    case Status::Cast:
    case Status::Close:
        return Tone::Good;
    case Status::Changed:
        return Tone::Warning;
    default:
        return Tone::Error;
    }
}

ListTableModel::Text matchText(const Tensor* tensor)
{
    return tensor != nullptr ? ListTableModel::Text{oneLine(tensor->key)}
                             : ListTableModel::Text{"no match", Tone::Error};
}

Changes& Changes::operator+=(const Changes& other)
{
    status = pairs == 0 || status == other.status ? other.status : std::nullopt;
    pairs += other.pairs;
    differing += other.differing;
    pending = pending || other.pending;
    // Counters and random state would swamp the weights, so a group sums only the best kind that it holds.
    if (other.rank > rank) {
        difference = other.difference;
    } else if (other.rank == rank) {
        difference += other.difference;
    }
    rank = std::max(rank, other.rank);
    return *this;
}

ComparisonTree withChanges(ComparisonStatePtr state, KeyTreePtr keys)
{
    double largest = 0;
    auto changes = shareLarge(keys->rollUp<Changes>([&](std::uint32_t pair) {
        const PairResult& result = state->comparison.results[pair];
        const Difference difference = result.figures() != nullptr ? *result.figures() : Difference{};
        largest = std::isfinite(difference.relativeL2()) ? std::max(largest, difference.relativeL2()) : largest;
        return Changes{.pairs = 1,
                       .differing = isDifference(result.status) ? 1U : 0U,
                       .status = result.status,
                       .pending = result.status == Status::Pending,
                       .difference = difference,
                       .rank = rankOf(state->comparison.totalOf(pair))};
    }));
    return {std::move(state), std::move(keys), std::move(changes), largest};
}

ComparisonTreeModel::ComparisonTreeModel(QObject* parent)
    : KeyTreeModel({"Key", "Left", "Right", "Status", "Rel. L2"}, "Whole comparison", parent)
{
}

void ComparisonTreeModel::setContent(ComparisonTree content)
{
    setTree(content.keys, [&] { m_content = std::move(content); });
}

QVariant ComparisonTreeModel::cell(KeyTree::NodeId node, int column, int role) const
{
    const Changes& changes = (*m_content.changes)[node];
    if (role == Qt::DisplayRole) {
        return textOf(node, column);
    }
    if (role == Qt::ToolTipRole) {
        return plainToolTip(textOf(node, column));
    }
    if (role == ToneRole && column == StatusColumn) {
        return static_cast<int>(
            toneOf(changes.status.value_or(changes.differing > 0 ? Status::Changed : Status::Identical)));
    }
    if (role == ToneRole && (column == LeftColumn || column == RightColumn)) {
        return static_cast<int>(Tone::Muted);
    }
    if (const double change = changes.difference.relativeL2();
        role == BarRole && column == ChangeColumn && change > 0) {
        constexpr double decades = 4; // On a linear bar, one wrecked tensor would flatten all the rest.
        return std::clamp(1 + std::log10(change / m_content.largestChange) / decades, 0.0, 1.0);
    }
    return {};
}

QString ComparisonTreeModel::textOf(KeyTree::NodeId node, int column) const
{
    const Changes& changes = (*m_content.changes)[node];
    if (column == ChangeColumn) {
        return changes.difference.changed > 0 ? numberText(changes.difference.relativeL2(), 2) : QString();
    }
    if (column == StatusColumn) {
        if (changes.status) {
            return statusText(*changes.status);
        }
        if (changes.differing > 0) {
            return differingText(changes);
        }
        if (changes.pending) {
            return statusText(Status::Pending);
        }
        return changes.pairs > 0 ? "equivalent" : "";
    }
    if ((*tree())[node].kind != KeyTree::Kind::Leaf) {
        return {};
    }
    const Comparison& comparison = m_content.state->comparison;
    const std::uint32_t pair = tree()->itemOf(node);
    return typeText(column == LeftColumn ? comparison.leftOf(pair) : comparison.rightOf(pair));
}

} // namespace wscope::ui
