#pragma once

#include "core/checkpoint/finding.h"
#include "core/service/snapshot.h"

#include <QAbstractListModel>

namespace wscope::ui {

/// The findings under a group, followed by what could not be scanned.
class FindingsModel : public QAbstractListModel {
    Q_OBJECT

public:
    /// Why it matters, and what to do.
    static constexpr int AdviceRole = Qt::UserRole;

    using QAbstractListModel::QAbstractListModel;

    void setFindings(FindingsPtr findings, const std::string& group);
    const Finding& at(const QModelIndex& index) const { return *m_rows[index.row()]; }

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;

private:
    FindingsPtr m_findings;
    std::string m_group;
    Finding m_notScanned;
    std::vector<const Finding*> m_rows;
};

} // namespace wscope::ui
