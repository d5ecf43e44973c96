#include "ui/checkpoint/overview/files_view.h"

#include "ui/base/text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

namespace wscope::ui {
namespace {

ListTableModel::Text roleText(const CheckpointFile& file)
{
    if (file.role == FileRole::Ignored) {
        return {"not read", Tone::Muted};
    }
    if (!file.bytes) {
        return {"missing", Tone::Error};
    }
    if (file.role == FileRole::Data) {
        return {"tensor data", Tone::Muted};
    }
    return {file.role == FileRole::Index ? "index" : "side file", Tone::Muted};
}

} // namespace

FilesView::FilesView(QWidget* parent)
    : QWidget(parent), m_location(paragraph({}, Tone::Muted)),
      m_files(new ListTableModel({{"File"}, {"Holds"}, {"Size", true}}, this)),
      m_globals(new ListTableModel({{"Python globals that its pickles name (none is ever run)"}}, this)),
      m_globalsTable(new TableView("Globals", m_globals, {""}))
{
    QVBoxLayout* layout = column(this, {10, 0, 10, 0}, 6);
    layout->addLayout(row({m_location}, {6, 10, 6, 0}));
    layout->addWidget(new TableView("Files", m_files, {"", "tensor data    ", "888.8 MB"}), 1);
    layout->addWidget(m_globalsTable, 1);
}

void FilesView::setCheckpoint(const CheckpointPtr& checkpoint)
{
    if (std::exchange(m_checkpoint, checkpoint) == checkpoint) {
        return;
    }
    m_location->setText(shortLocation(checkpoint->location));
    m_files->setRows(checkpoint->files.size(), [checkpoint](std::size_t position) {
        const CheckpointFile& file = checkpoint->files[position];
        return std::vector<ListTableModel::Text>{{oneLine(file.name)}, roleText(file), {bytesText(file.size)}};
    });
    m_globals->setRows(checkpoint->pickleGlobals.size(), [checkpoint](std::size_t position) {
        return std::vector<ListTableModel::Text>{{oneLine(checkpoint->pickleGlobals[position])}};
    });
    m_globalsTable->setVisible(!checkpoint->pickleGlobals.empty());
}

} // namespace wscope::ui
