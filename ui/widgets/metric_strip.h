#pragma once

#include "ui/base/theme.h"

#include <QWidget>

namespace wscope::ui {

struct ShownMetric {
    QString label;
    QString value;
    Tone tone = Tone::Text;
    QString toolTip;
};

/// Labelled numbers side by side, which wrap when the room is short. Right-click copies them.
class MetricStrip : public QWidget {
    Q_OBJECT

public:
    explicit MetricStrip(QWidget* parent = nullptr);

    void setMetrics(std::vector<ShownMetric> metrics);
    /// Empty if there is no such metric.
    QString valueOf(const QString& label) const;

    int heightForWidth(int width) const override;
    QSize sizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    std::vector<QRect> cells(int width) const;
    QString asText() const;

    std::vector<ShownMetric> m_metrics;
};

} // namespace wscope::ui
