#pragma once

#include "core/checkpoint/finding.h"

#include <QPointer>
#include <QWidget>

class QPushButton;
class QStandardItemModel;

namespace wscope::ui {

class Document;
class TableView;

/// One finding's tensor beside its peers, over the buttons that repair or dismiss it.
class EvidenceView : public QWidget {
    Q_OBJECT

public:
    EvidenceView();

    void setFinding(Document& document, const Finding& finding);

signals:
    void keyPicked(const std::string& key);

private:
    QPointer<Document> m_document;
    Finding m_finding;
    std::vector<std::string> m_keys; // by row
    QStandardItemModel* m_model;
    TableView* m_table;
    QPushButton* m_repair;
};

/// What repairing a finding does, for a button or a menu; empty if nothing can be done.
QString repairTitleOf(const Document& document, const Finding& finding);

/// Makes the repair, after asking for another checkpoint if it needs one.
void startRepair(Document& document, const Finding& finding, QWidget* parent);

} // namespace wscope::ui
