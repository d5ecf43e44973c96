#pragma once

#include "ui/base/task.h"
#include "ui/checkpoint/tensor/series.h"
#include "ui/document/snapshot.h"

#include <QWidget>

class QLabel;

namespace wscope::ui {

class Banner;
class Document;
class MetricStrip;
class HeatMapView;
class HistogramView;
class OptimizerView;
class StorageView;
class ValuesView;
class ViewTabs;

/// Everything about the selected tensor: its metrics and findings above, and a tab for each way to look at it.
class TensorView : public QWidget {
    Q_OBJECT

public:
    explicit TensorView(Document& document);

    void setTensor(SnapshotPtr snapshot, std::uint32_t position);
    void showElement(std::uint64_t element);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    void keyPicked(const std::string& key);

private:
    const Tensor& tensor() const { return m_snapshot->tensor(m_position); }
    void measure(const std::vector<Series>& series);
    void showStats(const std::optional<Stats>& stats);
    void showFindings();

    Document& m_document;
    SnapshotPtr m_snapshot;
    std::uint32_t m_position = 0;
    Task m_measuring;
    QLabel* m_title;
    QLabel* m_subtitle;
    MetricStrip* m_metrics;
    Banner* m_finding;
    ViewTabs* m_tabs;
    HistogramView* m_histogram;
    HeatMapView* m_heatMap;
    ValuesView* m_values;
    OptimizerView* m_optimizer;
    StorageView* m_storage;
};

} // namespace wscope::ui
