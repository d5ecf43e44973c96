#pragma once

#include "ui/plots/plot.h"

#include <optional>

namespace wscope::ui {

/// One metric over the steps of a run.
class LinePlot : public Plot {
    Q_OBJECT

public:
    struct Point {
        double step = 0;
        QString label;
        std::optional<double> value;
        bool faulty = false; // the values behind it hold a NaN or an infinity
    };

    explicit LinePlot(QString quantity, QWidget* parent = nullptr);

    void setPoints(std::vector<Point> points, const QString& stepTitle);
    const std::vector<Point>& points() const { return m_points; }

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;
    void resetView() override;

protected:
    void draw() override;

private:
    void paintPoints(QPainter& painter) const;

    QString m_quantity;
    std::vector<Point> m_points;
};

} // namespace wscope::ui
