#pragma once

#include "core/service/snapshot.h"
#include "core/service/training.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/widgets/lazy_view.h"

class QGridLayout;
class QLabel;

namespace wscope::ui {

class MetricStrip;

/// One parameter as training sees it: its weight, master copy and moments, and the update that they imply.
class OptimizerView : public LazyView {
    Q_OBJECT

public:
    explicit OptimizerView(QWidget* parent = nullptr);

    /// `tensor` may be the weight or any part of its state.
    void setTensor(SnapshotPtr snapshot, std::uint32_t tensor);

signals:
    void keyPicked(const std::string& key);

protected:
    void refresh() override;
    void clearContent() override;

private:
    void showContent(const ParameterState& content);
    QWidget* widgetFor(const ParameterState::Item& card);

    SnapshotPtr m_snapshot;
    std::uint32_t m_tensor = 0;
    MetricStrip* m_metrics;
    QLabel* m_note;
    QGridLayout* m_cards;
};

} // namespace wscope::ui
