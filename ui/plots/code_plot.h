#pragma once

#include "core/analysis/statistics/code_usage.h"
#include "ui/plots/plot.h"

namespace wscope::ui {

/// A bar for each level of a quantized weight's codes. They stand evenly apart, whatever their values.
class CodePlot : public Plot {
    Q_OBJECT

public:
    explicit CodePlot(QWidget* parent = nullptr);

    void setUsage(CodeUsage usage);

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;
    void resetView() override;

protected:
    void draw() override;

private:
    double percentAt(std::size_t position) const;
    void paintBars(QPainter& painter) const;

    CodeUsage m_usage;
};

} // namespace wscope::ui
