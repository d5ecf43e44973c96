#pragma once

#include "core/checkpoint/checkpoint.h"
#include "ui/widgets/lazy_view.h"

class QLabel;

namespace wscope::ui {

class ListTableModel;
class ShardMap;

/// Where a tensor's bytes lie, as a drawing and as a table.
class StorageView : public LazyView {
    Q_OBJECT

public:
    explicit StorageView(QWidget* parent = nullptr);

    void setTensor(const Tensor& tensor, bool edited);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showPlacements(const std::shared_ptr<const std::vector<Placement>>& placements);

    Tensor m_tensor;
    bool m_edited = false;
    QLabel* m_summary;
    ShardMap* m_map;
    ListTableModel* m_pieces;
};

} // namespace wscope::ui
