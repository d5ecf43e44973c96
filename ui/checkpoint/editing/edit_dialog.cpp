#include "ui/checkpoint/editing/edit_dialog.h"

#include "core/base/text.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <QPointer>

namespace wscope::ui {

namespace {

/// Collisions first, as they are what must be dealt with.
RenamePreview sorted(RenamePreview preview)
{
    std::ranges::sort(preview.rows, naturalLess, &RenamePreview::Row::before);
    std::ranges::stable_partition(preview.rows, &RenamePreview::Row::collides);
    return preview;
}

} // namespace

EditDialog::EditDialog(QWidget* parent, Document& document, const QString& title, const QString& verb)
    : FormDialog(parent, title, verb), m_document(document)
{
}

void EditDialog::runEdit(Build build)
{
    run([this, build = std::move(build)] {
        const QPointer self(this);
        m_document.apply(
            {build()},
            [self] {
                if (self) {
                    self->finish();
                }
            },
            [self](const Error& error) {
                if (self) {
                    self->m_applying = false;
                    self->refuse(error);
                }
            });
        m_applying = true;
    });
}

void EditDialog::runRename(Build build)
{
    m_count = paragraph({}, Tone::Muted);
    m_renames = new ListTableModel({{"Before"}, {"After"}}, this);
    addWide(m_count, 0);
    addWide(new TableView("Preview", m_renames, {"model.layers.88.post_attention_layernorm.weight", ""}));
    resize(780, 480);
    connect(this, &FormDialog::answersChanged, this, [this, build] { preview(build); });
    preview(build);
    runEdit(std::move(build));
}

void EditDialog::reject()
{
    if (m_applying) {
        m_document.cancelEdits();
    }
    FormDialog::reject();
}

void EditDialog::preview(const Build& build)
{
    const auto explain = [this](const Error& error) {
        m_renames->clear();
        m_count->setText(describe(error));
        setTone(m_count, Tone::Muted);
    };
    m_previewing = {};
    try {
        m_previewing = Task(
            Priority::Interactive,
            [checkpoint = m_document.snapshot()->checkpoint, edit = build()](const Job&) {
                return shareLarge(sorted(previewRename(*checkpoint, edit)));
            },
            [this](const std::shared_ptr<const RenamePreview>& found) { showPreview(found); }, explain);
    } catch (const Error& error) {
        explain(error);
    }
}

void EditDialog::showPreview(const std::shared_ptr<const RenamePreview>& preview)
{
    const QString collisions =
        preview->collisions > 0 ? ", and " + integerText(preview->collisions) + " would collide" : "";
    m_count->setText(countText(preview->rows.size(), "key") + " would change" + collisions + ".");
    setTone(m_count, preview->collisions > 0 ? Tone::Error : Tone::Muted);
    m_renames->setRows(preview->rows.size(), [preview](std::size_t position) {
        const RenamePreview::Row& renamed = preview->rows[position];
        return std::vector<ListTableModel::Text>{{oneLine(renamed.before), Tone::Muted},
                                                 {oneLine(renamed.after) + (renamed.collides ? "  (collides)" : ""),
                                                  renamed.collides ? Tone::Error : Tone::Text}};
    });
}

} // namespace wscope::ui
