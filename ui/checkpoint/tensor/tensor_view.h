#pragma once

#include "ui/base/task.h"
#include "ui/checkpoint/tensor/tensor_tabs.h"

#include <QWidget>

class QLabel;

namespace wscope::ui {

class Banner;
class Document;
class MetricStrip;

/// Everything about the selected tensor: its metrics and findings above, and a tab for each way to look at it.
class TensorView : public QWidget {
    Q_OBJECT

public:
    explicit TensorView(Document& document);

    void setTensor(SnapshotPtr snapshot, std::uint32_t position);
    void showElement(std::uint64_t element);
    /// Sets a box of the tensor to a number as it was typed.
    void fill(const Shape& start, const Shape& sizes, const QString& typed);
    ViewTabs& tabs() const { return *m_tabs; }

signals:
    void keyPicked(const std::string& key);
    /// For the tab that shows single values.
    void elementWanted(std::uint64_t element);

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
    TabTable<ShownTensor, TensorView>* m_tabs;
};

} // namespace wscope::ui
