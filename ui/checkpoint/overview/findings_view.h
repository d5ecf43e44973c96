#pragma once

#include "core/service/snapshot.h"

#include <QPointer>
#include <QWidget>

class QLabel;
class QListView;
class QPushButton;

namespace wscope::ui {

class Document;
class EvidenceView;
class FindingsModel;

/// A document's findings, worst first. A click on one asks to go there.
class FindingsView : public QWidget {
    Q_OBJECT

public:
    /// `detailed` adds why each finding matters and what to do about it, and the evidence for the chosen one.
    explicit FindingsView(bool detailed);

    /// Null empties the view.
    void setDocument(Document* document);
    /// Shows only the findings that name a key under this one.
    void setGroup(const std::string& group);

signals:
    void findingPicked(const wscope::Finding& finding);
    void evidenceShown();

private:
    void choose(const Finding& finding);
    void showEvidence();
    void refresh();
    void showMenu(const QPoint& point);

    QPointer<Document> m_document;
    std::string m_group;
    FindingsModel* m_model;
    QLabel* m_summary;
    QPushButton* m_restore;
    QListView* m_list;
    EvidenceView* m_evidence; // null unless detailed
};

} // namespace wscope::ui
