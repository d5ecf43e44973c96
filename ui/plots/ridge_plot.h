#pragma once

#include "core/analysis/statistics/stats.h"
#include "ui/plots/plot.h"

namespace wscope::ui {

/// The outlines of one tensor's histograms, stacked over the steps with the earliest on top.
class RidgePlot : public Plot {
    Q_OBJECT

public:
    struct Ridge {
        QString label;
        std::optional<Stats> stats;
    };

    explicit RidgePlot(QWidget* parent = nullptr);

    void setRidges(std::vector<Ridge> ridges);

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;
    void resetView() override;

protected:
    void draw() override;

private:
    void paintRidge(QPainter& painter, std::size_t position) const;

    std::vector<Ridge> m_ridges;
};

} // namespace wscope::ui
