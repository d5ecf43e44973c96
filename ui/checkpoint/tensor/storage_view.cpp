#include "ui/checkpoint/tensor/storage_view.h"

#include "core/io/location.h"
#include "core/service/values.h"
#include "ui/base/text.h"
#include "ui/plots/shard_map.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/list_table_model.h"
#include "ui/widgets/tables/table_view.h"

#include <set>

namespace wscope::ui {

StorageView::StorageView(QWidget* parent)
    : LazyView(parent), m_summary(paragraph({}, Tone::Muted)), m_map(new ShardMap),
      m_pieces(new ListTableModel({{"Rank", true}, {"File"}, {"Part"}, {"At byte", true}, {"On disk", true}}, this))
{
    body().addLayout(row({m_summary}, {16, 10, 16, 0}));
    body().addWidget(m_map, 3);
    body().addWidget(
        new TableView("Pieces", m_pieces, {"Rank ", "", "elements 8,888,888–88,888,888", "88,888,888,888", "888.8 MB"}),
        2);
}

void StorageView::setTensor(const Tensor& tensor, bool edited)
{
    m_tensor = tensor;
    m_edited = edited;
    m_map->setFileStem(oneLine(tensor.key) + "-storage");
    invalidate();
}

void StorageView::refresh()
{
    load(
        "Reading the index",
        [tensor = m_tensor](const Job& job) { return shareLarge(service::placements(tensor, job)); },
        [this](const std::shared_ptr<const std::vector<Placement>>& placements) { showPlacements(placements); });
}

void StorageView::clearContent()
{
    m_summary->clear();
    m_map->setPlacements({}, std::make_shared<std::vector<Placement>>());
    m_pieces->clear();
}

void StorageView::showPlacements(const std::shared_ptr<const std::vector<Placement>>& placements)
{
    std::set<std::string_view> files;
    for (const Placement& piece : *placements) {
        files.insert(piece.file);
    }
    const QString where = placements->empty() ? "No file holds these values as they are."
                                              : "Stored as " + countText(placements->size(), "piece") + " in " +
                                                    countText(files.size(), "file") + ".";
    m_summary->setText(where + (m_edited ? " It has been edited, and the edit is not saved yet." : ""));
    m_map->setPlacements(m_tensor.shape(), placements);
    m_pieces->setRows(placements->size(), [placements, shape = m_tensor.shape()](std::size_t position) {
        const Placement& piece = (*placements)[position];
        return std::vector<ListTableModel::Text>{{piece.rank ? QString::number(*piece.rank) : "–"},
                                                 {oneLine(baseName(piece.file))},
                                                 {partText(piece, shape)},
                                                 {integerText(piece.fileOffset), Tone::Muted},
                                                 {bytesText(piece.bytes)}};
    });
}

} // namespace wscope::ui
