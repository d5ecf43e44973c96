#include "ui/checkpoint/overview/metadata_view.h"

#include "core/edit/edits.h"
#include "ui/base/text.h"
#include "ui/checkpoint/editing/value_form.h"
#include "ui/document/document.h"
#include "ui/keys/filter_box.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

/// More than this would stall the text box; a tokenizer's vocabulary can be megabytes.
constexpr std::size_t longestShown = 60'000;

QString originText(ValueOrigin origin)
{
    switch (origin) {
    case ValueOrigin::State:
        return "saved state";
    case ValueOrigin::SideFile:
        return "side file";
    default:
        return "header";
    }
}

std::vector<const PlainValue*> valuesIn(const Scope& scope, const QString& filter)
{
    std::vector<const PlainValue*> values;
    if (scope.isWhole()) {
        for (const PlainValue& value : scope.snapshot->checkpoint->values) {
            if (value.origin != ValueOrigin::State) {
                values.push_back(&value);
            }
        }
    }
    for (const std::uint32_t item : scope.items()) {
        if (!scope.snapshot->isTensor(item)) {
            values.push_back(&scope.snapshot->value(item));
        }
    }
    std::erase_if(values, [&](const PlainValue* value) {
        return !toQt(value->key + " " + value->value.display()).contains(filter, Qt::CaseInsensitive);
    });
    return values;
}

} // namespace

MetadataView::MetadataView(Document& document)
    : m_document(document), m_model(new ListTableModel({{"Key"}, {"Value"}, {"Type"}, {"From"}}, this)),
      m_table(new TableView("Metadata", m_model,
                            {"optimizer.param_groups.0.decoupled_weight_decay", "", "float32 ", "saved state"})),
      m_filter(new FilterBox(m_table)), m_text(new QPlainTextEdit),
      m_edit(pushButton("Edit…", this, [this] { editCurrent(); })),
      m_remove(pushButton("Remove", this, [this] { m_document.apply({edits::unsetValue(currentValue()->key)}); }))
{
    m_filter->setAccessibleName("Filter metadata");
    m_filter->setPlaceholderText("Filter keys and values");
    m_text->setReadOnly(true);
    m_text->setFont(fixedFont());
    m_text->setAccessibleName("Whole value");
    m_text->setStyleSheet("border: none");
    m_text->document()->setDocumentMargin(10);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    QPushButton* add = pushButton("Add…", this, [this] { askToSetValue(this, m_document, nullptr); });
    body().addLayout(row({m_filter, add, m_edit, m_remove}, {8, 8, 12, 4}));
    body().addWidget(splitter("metadata", Qt::Vertical, m_table, m_text, {400, 110}), 1);

    connect(m_filter, &QLineEdit::textChanged, this, &MetadataView::refresh);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &MetadataView::showCurrent);
    connect(m_table, &TableView::rowActivated, this, &MetadataView::editCurrent);
}

void MetadataView::setScope(Scope scope)
{
    m_scope = std::move(scope);
    invalidate();
}

void MetadataView::refresh()
{
    load(
        "Listing",
        [scope = m_scope, filter = m_filter->text().trimmed()](const Job&) { return valuesIn(scope, filter); },
        [this](std::vector<const PlainValue*> values) { showValues(std::move(values)); });
}

void MetadataView::clearContent()
{
    showValues({});
}

void MetadataView::showValues(std::vector<const PlainValue*> values)
{
    m_shown = m_scope.snapshot;
    m_values = std::move(values);
    m_model->setRows(m_values.size(), [this](std::size_t position) {
        const PlainValue& plain = *m_values[position];
        return std::vector<ListTableModel::Text>{
            {oneLine(plain.key)},
            {oneLine(plain.value.display())},
            {toQt(plain.storedType.empty() ? plain.value.typeName() : plain.storedType), Tone::Muted},
            {originText(plain.origin), Tone::Muted}};
    });
    const auto kept = std::ranges::find(m_values, m_currentKey, &PlainValue::key);
    m_table->setCurrentIndex(m_model->index(kept == m_values.end() ? 0 : static_cast<int>(kept - m_values.begin()), 0));
    showCurrent();
}

const PlainValue* MetadataView::currentValue() const
{
    return m_table->currentIndex().isValid() ? m_values[m_table->currentIndex().row()] : nullptr;
}

void MetadataView::showCurrent()
{
    const PlainValue* plain = currentValue();
    m_currentKey = plain != nullptr ? plain->key : m_currentKey;
    m_text->setPlaceholderText(m_values.empty() ? "There are no values here besides tensors." : "");
    m_text->setPlainText(plain != nullptr ? manyLines(plain->value.display(longestShown)) : QString());
    m_edit->setEnabled(plain != nullptr);
    m_remove->setEnabled(plain != nullptr);
}

void MetadataView::editCurrent()
{
    askToSetValue(this, m_document, currentValue());
}

} // namespace wscope::ui
