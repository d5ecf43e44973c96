#include "ui/checkpoint/overview/tensor_table_model.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/service/values.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/keys/checkpoint_tree_model.h"

#include <cmath>
#include <fmt/format.h>

namespace wscope::ui {
namespace {

using Column = TensorTableModel::Column;

double metricOf(const Stats& stats, int column)
{
    switch (column) {
    case Column::Min:
        return stats.min;
    case Column::Max:
        return stats.max;
    case Column::Mean:
        return stats.mean;
    case Column::Std:
        return stats.std;
    case Column::Zeros:
        return stats.zeroShare();
    case Column::NaN:
        return static_cast<double>(stats.nan);
    case Column::Inf:
        return static_cast<double>(stats.inf);
    case Column::L2:
        return stats.l2;
    default:
        return stats.largestMagnitude();
    }
}

double sortValue(const Tensor& tensor, const StatsCache& cache, int column)
{
    switch (column) {
    case Column::DTypeName:
        return static_cast<double>(tensor.dtype());
    case Column::Dimensions:
        return static_cast<double>(logicalElementsOf(tensor));
    case Column::Size:
        return static_cast<double>(tensor.bytes());
    default:
        const auto stats = service::knownStatistics(cache, tensor);
        return stats ? metricOf(*stats, column) : Stats::undefined;
    }
}

QString metricText(double metric, int column)
{
    if (std::isnan(metric)) {
        return "–";
    }
    if (column == Column::NaN || column == Column::Inf) {
        return integerText(static_cast<std::uint64_t>(metric));
    }
    return column == Column::Zeros ? toQt(formatShare(metric)) : numberText(metric, 3);
}

} // namespace

std::string_view TensorRows::sharedPrefix() const
{
    std::string_view shared = tensors.size() > 1 ? snapshot->tensor(tensors.front()).key : std::string_view();
    for (const std::uint32_t tensor : tensors) {
        shared = {shared.begin(), std::ranges::mismatch(shared, snapshot->tensor(tensor).key).in1};
    }
    return shared.substr(0, shared.rfind('.') + 1);
}

void TensorRows::sort(int column, Qt::SortOrder order)
{
    if (column <= Column::Key) {
        if (column == Column::Key && order == Qt::DescendingOrder) {
            std::ranges::reverse(tensors);
        }
        return;
    }
    std::vector<std::pair<double, std::uint32_t>> keyed;
    keyed.reserve(tensors.size());
    for (const std::uint32_t tensor : tensors) {
        const double value = sortValue(snapshot->tensor(tensor), *stats, column);
        const double rank = order == Qt::AscendingOrder ? value : -value;
        keyed.emplace_back(std::isnan(value) ? INFINITY : rank, tensor);
    }
    std::ranges::stable_sort(keyed, {}, &std::pair<double, std::uint32_t>::first);
    std::ranges::copy(keyed | std::views::values, tensors.begin());
}

std::string TensorRows::asText(char separator, const Job& job) const
{
    const std::string gap(1, separator);
    std::string text = replaceAll("key,dtype,shape,elements,bytes,min,max,mean,std,zero_share,nan,inf,l2\n", ",", gap);
    for (const std::uint32_t position : tensors) {
        job.throwIfStopped();
        const Tensor& tensor = snapshot->tensor(position);
        text += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", gap, csvText(tensor.key), typeText(tensor).toStdString(),
                            csvText(formatIndex(logicalShapeOf(tensor))), elementCount(logicalShapeOf(tensor)),
                            tensor.bytes());
        const auto known = service::knownStatistics(*stats, tensor);
        for (int column = Column::Min; column < Column::ColumnCount; ++column) {
            const double metric = known ? metricOf(*known, column) : Stats::undefined;
            text += std::isnan(metric) ? gap : gap + formatExact(metric);
        }
        text += '\n';
    }
    return text;
}

void TensorTableModel::setRows(std::shared_ptr<const TensorRows> rows, std::string hiddenPrefix)
{
    beginResetModel();
    m_rows = std::move(rows);
    m_hiddenPrefix = std::move(hiddenPrefix);
    endResetModel();
}

int TensorTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows->tensors.size());
}

int TensorTableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QVariant TensorTableModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid()) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return headerData(index.column(), Qt::Horizontal, role);
    }
    if (index.column() < Outline) {
        return structureCell(index.row(), index.column(), role);
    }
    const bool answered = role == Qt::DisplayRole || role == Qt::ToolTipRole || role == ToneRole || role == SketchRole;
    return answered ? statsCell(tensorAt(index.row()), index.column(), role) : QVariant();
}

QVariant TensorTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    static const QStringList titles = {"Key",  "Dtype", "Shape", "Size", "Histogram", "Min",    "Max",
                                       "Mean", "Std",   "Zeros", "NaN",  "Inf",       "L2 norm"};
    if (role == Qt::TextAlignmentRole) {
        return alignmentFor(section == Size || section > Outline);
    }
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) {
        return {};
    }
    return section == Key && !m_hiddenPrefix.empty() ? "Key under " + oneLine(m_hiddenPrefix).chopped(1)
                                                     : titles.value(section);
}

QVariant TensorTableModel::structureCell(int row, int column, int role) const
{
    const Tensor& tensor = tensorAt(row);
    if (role == Qt::DisplayRole) {
        switch (column) {
        case Key:
            return oneLine(std::string_view(tensor.key).substr(m_hiddenPrefix.size()));
        case DTypeName:
            return dtypeCell(tensor);
        case Dimensions:
            return shapeCell(tensor);
        default:
            return bytesText(tensor.bytes());
        }
    }
    if (role == Qt::ToolTipRole) {
        return plainToolTip(oneLine(tensor.key) + "\n" + shapeText(logicalShapeOf(tensor)));
    }
    if (role == Qt::DecorationRole && column == Key) {
        const std::uint32_t position = m_rows->tensors[row];
        return markOf(m_findings ? m_findings->worst[position] : Severity::Note, m_rows->snapshot->edited[position]);
    }
    return role == ToneRole && column != Key ? static_cast<int>(Tone::Muted) : QVariant();
}

QVariant TensorTableModel::statsCell(const Tensor& tensor, int column, int role) const
{
    const auto stats = service::knownStatistics(*m_rows->stats, tensor);
    if (!stats) {
        const bool unreadable =
            column == Outline && (!tensor.isReadable() || service::scanFailedOn(*m_rows->stats, tensor));
        return role == Qt::DisplayRole && unreadable ? "unreadable" : QVariant();
    }
    if (column == Outline) {
        return role == SketchRole ? QVariant::fromValue(stats->sketch) : QVariant();
    }
    const double metric = metricOf(*stats, column);
    if (role == ToneRole) {
        const bool alarming = (column == NaN || column == Inf) && metric > 0;
        const Tone usual = metric == 0 ? Tone::Muted : Tone::Text;
        return static_cast<int>(alarming ? Tone::Error : usual);
    }
    if (role == Qt::ToolTipRole) {
        return toQt(formatExact(metric));
    }
    return role == Qt::DisplayRole ? metricText(metric, column) : QVariant();
}

} // namespace wscope::ui
