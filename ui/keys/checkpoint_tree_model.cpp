#include "ui/keys/checkpoint_tree_model.h"

#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "ui/base/icons.h"
#include "ui/base/task.h"
#include "ui/base/text.h"

namespace wscope::ui {

namespace {

/// A mask is no parameter, and packed codes that cannot be decoded hold an unknown number.
bool isCounted(const Tensor& tensor)
{
    return !isBuffer(tensor.key, tensor.shape().size()) && (!tensor.isEncoded() || tensor.isReadable());
}

} // namespace

Totals& Totals::operator+=(const Totals& other)
{
    if (tensors == companions) {
        typical = other.typical;
    } else if (other.tensors > other.companions && (typical == nullptr || other.typical == nullptr ||
                                                    typeLabelOf(*typical) != typeLabelOf(*other.typical))) {
        typical = nullptr;
    }
    companions += other.companions;
    elements += other.elements;
    bytes += other.bytes;
    tensors += other.tensors;
    values += other.values;
    worst = std::max(worst, other.worst);
    edited = edited || other.edited;
    return *this;
}

CheckpointTree withTotals(SnapshotPtr snapshot, KeyTreePtr keys, const Findings& findings)
{
    auto totals = shareLarge(keys->rollUp<Totals>([&](std::uint32_t item) {
        if (!snapshot->isTensor(item)) {
            return Totals{.values = 1};
        }
        const Tensor& tensor = snapshot->tensor(item);
        const bool counts = !snapshot->repeated[item] && !isOnlyAKey(tensor.dtype(), tensor.shape());
        return Totals{.elements = counts && isCounted(tensor) ? logicalElementsOf(tensor) : 0,
                      .bytes = counts ? tensor.bytes() : 0,
                      .tensors = 1,
                      .typical = tensor.isCompanion ? nullptr : &tensor,
                      .companions = tensor.isCompanion ? 1U : 0U,
                      .worst = findings.worst[item],
                      .edited = snapshot->edited[item]};
    }));
    return {std::move(snapshot), std::move(keys), std::move(totals)};
}

CheckpointTreeModel::CheckpointTreeModel(QObject* parent)
    : KeyTreeModel({"Key", "Dtype", "Shape, params", "Size"}, "Whole checkpoint", parent)
{
}

void CheckpointTreeModel::setContent(CheckpointTree content)
{
    setTree(content.keys, [&] { m_content = std::move(content); });
}

bool CheckpointTreeModel::isWorthOpening(KeyTree::NodeId node) const
{
    const bool holdsTensors = (*m_content.totals)[node].tensors > 0 || m_content.totals->front().tensors == 0;
    return holdsTensors && (*tree())[node].kind != KeyTree::Kind::Leaf && KeyTreeModel::isWorthOpening(node);
}

QVariant CheckpointTreeModel::cell(KeyTree::NodeId node, int column, int role) const
{
    const Totals& totals = (*m_content.totals)[node];
    if (role == Qt::DisplayRole) {
        return textOf(node, column);
    }
    if (role == Qt::ToolTipRole) {
        if (const Tensor* weight = totals.typical;
            weight != nullptr && weight->isEncoded() && (*tree())[node].kind == KeyTree::Kind::Leaf) {
            return plainToolTip(oneLine(weight->encoding->summary) + "\nStored as " + oneLine(weight->key));
        }
        return plainToolTip(textOf(node, column));
    }
    if (role == Qt::DecorationRole && column == KeyColumn) {
        return markOf(totals.worst, totals.edited);
    }
    if (role == ToneRole && column != KeyColumn && column != SizeColumn) {
        return static_cast<int>(Tone::Muted);
    }
    if (role == BarRole && column == SizeColumn && totals.bytes > 0) {
        return static_cast<double>(totals.bytes) / static_cast<double>(m_content.totals->front().bytes);
    }
    return {};
}

QString CheckpointTreeModel::textOf(KeyTree::NodeId node, int column) const
{
    const Snapshot& snapshot = *m_content.snapshot;
    const Totals& totals = (*m_content.totals)[node];
    const bool leaf = (*tree())[node].kind == KeyTree::Kind::Leaf;
    if (totals.tensors == 0) {
        const Value* value = leaf ? &snapshot.value(tree()->itemOf(node)).value : nullptr;
        if (value == nullptr || column > ShapeColumn) {
            return {};
        }
        return column == DTypeColumn ? toQt(value->typeName()) : oneLine(value->display());
    }
    const Tensor* tensor = leaf ? &snapshot.tensor(tree()->itemOf(node)) : totals.typical;
    if (tensor != nullptr && tensor->dtype() == DType::Unknown && totals.elements == 0) {
        return "?";
    }
    switch (column) {
    case DTypeColumn:
        if (leaf && tensor->isEncoded() && tensor->isReadable()) {
            return dtypeCell(*tensor) + " · " + numberText(tensor->encoding->bitsPerWeight(), 3) + " b";
        }
        return tensor != nullptr ? dtypeCell(*tensor) : "mixed";
    case ShapeColumn:
        return leaf ? shapeCell(*tensor) : toQt(formatCount(totals.elements));
    default:

        return leaf && snapshot.repeated[tree()->itemOf(node)] ? "tied" : bytesText(totals.bytes);
    }
}

QVariant markOf(Severity worst, bool edited)
{
    if (worst != Severity::Note) {
        return iconOf(toneOf(worst));
    }
    return edited ? icon("edited", Tone::Accent) : QVariant();
}

} // namespace wscope::ui
