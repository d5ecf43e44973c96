#pragma once

#include "ui/keys/scope.h"
#include "ui/widgets/lazy_view.h"

class QMenu;

namespace wscope::ui {

class Document;
class TableView;
class TensorTableModel;

/// The sortable table of the tensors in a scope. Sorting is a job.
class TensorTable : public LazyView {
    Q_OBJECT

public:
    explicit TensorTable(Document& document);

    void setScope(Scope scope);
    void saveAsCsv();

signals:
    void keysPicked(const std::vector<std::string>& keys);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void copyRows();
    void markFindings();
    void extendMenu(QMenu& menu, int row);

    Document& m_document;
    Scope m_scope;
    TensorTableModel* m_model;
    TableView* m_table;
    Task m_copying;
};

} // namespace wscope::ui
