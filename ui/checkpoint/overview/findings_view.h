#pragma once

#include "core/service/snapshot.h"

#include <QPointer>
#include <QWidget>

class QLabel;
class QListView;

namespace wscope::ui {

class Document;
class FindingsModel;

/// A document's findings, worst first. A click on one asks to go there.
class FindingsView : public QWidget {
    Q_OBJECT

public:
    /// `detailed` adds why each finding matters and what to do about it.
    explicit FindingsView(bool detailed);

    /// Null empties the view.
    void setDocument(Document* document);
    /// Shows only the findings that name a key under this one.
    void setGroup(const std::string& group);

signals:
    void findingPicked(const wscope::Finding& finding);

private:
    void refresh();
    void showMenu(const QPoint& point);

    QPointer<Document> m_document;
    std::string m_group;
    FindingsModel* m_model;
    QLabel* m_summary;
    QListView* m_list;
};

} // namespace wscope::ui
