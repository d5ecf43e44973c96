#pragma once

#include "ui/keys/scope.h"
#include "ui/widgets/lazy_view.h"

class QPlainTextEdit;
class QPushButton;

namespace wscope::ui {

class Document;
class ListTableModel;
class TableView;

/// All that is not a tensor: saved values, headers and configs. The selected one is shown whole below the table.
class MetadataView : public LazyView {
    Q_OBJECT

public:
    explicit MetadataView(Document& document);

    void setScope(Scope scope);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showValues(std::vector<const PlainValue*> values);
    const PlainValue* currentValue() const;
    void showCurrent();
    void editCurrent();

    Document& m_document;
    Scope m_scope;
    SnapshotPtr m_shown; // keeps the values alive
    std::vector<const PlainValue*> m_values;
    std::string m_currentKey;
    ListTableModel* m_model;
    TableView* m_table;
    QLineEdit* m_filter;
    QPlainTextEdit* m_text;
    QPushButton* m_edit;
    QPushButton* m_remove;
};

} // namespace wscope::ui
