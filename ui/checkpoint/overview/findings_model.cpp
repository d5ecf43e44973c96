#include "ui/checkpoint/overview/findings_model.h"

#include "core/base/numbers.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"

namespace wscope::ui {

void FindingsModel::setFindings(FindingsPtr findings, const std::string& group)
{
    if (findings == m_findings && group == m_group) {
        return;
    }
    beginResetModel();
    m_findings = std::move(findings);
    m_group = group;
    m_rows.clear();
    if (m_findings) {
        const Audit& audit = m_findings->audit;
        const auto isInside = [&](const std::string& key) { return isUnder(key, group); };
        for (const Finding& finding : audit.findings) {
            if (group.empty() || std::ranges::any_of(finding.keys, isInside)) {
                m_rows.push_back(&finding);
            }
        }
        if (group.empty() && m_findings->complete && !audit.notScanned.empty()) {
            const Audit::Skipped& first = audit.notScanned.front();
            m_notScanned = {.keys = {first.key},
                            .message = "Not scanned: " + countOf(audit.notScanned.size(), "tensor") + ", such as " +
                                       first.key + ".",
                            .why = first.reason};
            m_rows.push_back(&m_notScanned);
        }
    }
    endResetModel();
}

int FindingsModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

QVariant FindingsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid()) {
        return {};
    }
    const Finding& finding = at(index);
    switch (role) {
    case Qt::DisplayRole:
        return oneLine(finding.message);
    case Qt::DecorationRole:
        return iconOf(toneOf(finding.severity));
    case AdviceRole:
        return oneLine(finding.why + " " + finding.remedy).trimmed();
    case Qt::ToolTipRole:
        return plainToolTip(data(index, AdviceRole).toString());
    case Qt::AccessibleTextRole:
        return toQt(nameOf(finding.severity)) + ": " + oneLine(finding.message);
    default:
        return {};
    }
}

} // namespace wscope::ui
