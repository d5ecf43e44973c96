#pragma once

#include "ui/plots/plot.h"

#include <optional>
#include <vector>

namespace wscope::ui {

/// One quantity along steps, layers or ranks, as one line or several.
class LinePlot : public Plot {
    Q_OBJECT

public:
    struct Point {
        double step = 0;
        QString label;
        std::optional<double> value;
        bool faulty = false; // the values behind it hold a NaN or an infinity
    };
    struct Line {
        QString name;
        std::vector<Point> points; // in order of step
    };
    /// What is marked along the horizontal axis.
    struct Marks {
        std::vector<double> ticks;
        std::vector<std::pair<double, double>> warnings;
    };
    enum class Scale { Fitting, Linear, Logarithmic };

    explicit LinePlot(QString quantity, QWidget* parent = nullptr);

    /// The view takes in the ticks of `marks` too.
    void setLines(std::vector<Line> lines, const QString& stepTitle, Marks marks);
    void setLines(std::vector<Line> lines, const QString& stepTitle) { setLines(std::move(lines), stepTitle, Marks()); }
    const std::vector<Line>& lines() const { return m_lines; }
    void setScale(Scale scale);
    /// Lines this plot up with others above and below it, which then share one view and one cursor.
    void stackWith(const std::vector<LinePlot*>& others);
    std::optional<double> cursorStep() const { return m_cursor; }

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;
    void resetView() override;

protected:
    void draw() override;
    void leaveEvent(QEvent* event) override;

private:
    void moveCursor(std::optional<double> step);
    QPen penOf(std::size_t line) const;
    void paintMarks(QPainter& painter) const;
    void paintLine(QPainter& painter, std::size_t line) const;
    void paintCaption(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;
    bool hasSideLegend() const { return m_lines.size() > 3 && m_stack.empty(); }

    QString m_quantity;
    QString m_stepTitle;
    std::vector<Line> m_lines;
    Marks m_marks;
    Scale m_scale = Scale::Fitting;
    std::vector<LinePlot*> m_stack; // itself included
    std::optional<double> m_cursor;
};

} // namespace wscope::ui
