#pragma once

#include "core/export/plan/cast_loss.h"

#include <QWidget>

namespace wscope::ui {

class MetricStrip;
class HistogramView;
class ListTableModel;
class Loader;
class TableView;

using PlanPtr = std::shared_ptr<const ExportPlan>;

/// What the casts of a plan would cost, in total and for each tensor, the worst first.
class CastLossView : public QWidget {
    Q_OBJECT

public:
    explicit CastLossView(QWidget* parent = nullptr);

    /// Null, while there is no plan. A plan with the same casts as the last is not measured again.
    void setPlan(const PlanPtr& plan);
    /// Values that would overflow, and the tensors that hold them. Both are 0 until measured.
    std::pair<std::uint64_t, std::size_t> overflows() const;

signals:
    void measured();

private:
    struct Losses {
        PlanPtr plan;
        std::vector<std::pair<std::size_t, CastLoss>> byTensor;
        CastLoss total;
        std::size_t atRisk = 0;
    };

    static Losses measure(const PlanPtr& plan, const Job& job);
    void startMeasuring();
    void showLosses(Losses losses);
    void showHistogram(const QModelIndex& index);

    PlanPtr m_plan;
    std::shared_ptr<const Losses> m_losses;
    Loader* m_loader;
    MetricStrip* m_total;
    ListTableModel* m_model;
    TableView* m_table;
    HistogramView* m_histogram;
};

} // namespace wscope::ui
