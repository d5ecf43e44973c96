#pragma once

#include "core/service/exporting.h"

#include <QWidget>

class QPushButton;

namespace wscope::ui {

class MetricStrip;
class HistogramView;
class ListTableModel;
class Loader;
class TableView;

/// What the casts of a plan would cost, in total and for each tensor, the worst first.
class CastLossView : public QWidget {
    Q_OBJECT

public:
    explicit CastLossView(QWidget* parent = nullptr);

    /// Null, while there is no plan. A plan with the same casts as the last is not measured again.
    void setPlan(const PlanPtr& plan);
    /// Values that would overflow, and the tensors that hold them. Both are 0 until measured.
    std::pair<std::uint64_t, std::size_t> overflows() const;

    bool isMeasured() const { return m_losses->plan != nullptr; }

signals:
    void measured();
    void spareWanted(const std::string& key);

private:
    void startMeasuring();
    void showLosses(CastLosses losses);
    void showHistogram(const QModelIndex& index);

    PlanPtr m_plan;
    std::shared_ptr<const CastLosses> m_losses;
    Loader* m_loader;
    MetricStrip* m_total;
    QPushButton* m_spare;
    ListTableModel* m_model;
    TableView* m_table;
    HistogramView* m_histogram;
};

} // namespace wscope::ui
