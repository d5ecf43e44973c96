#pragma once

#include "core/tensor/tensor_source.h"
#include "ui/plots/figure_widget.h"

namespace wscope::ui {

/// Draws which rank and file holds which part of a tensor: boxes over the two axes along which it is split, or
/// stretches of its flattened elements.
class ShardMap : public FigureWidget {
    Q_OBJECT

public:
    explicit ShardMap(QWidget* parent = nullptr);

    void setPlacements(Shape shape, std::shared_ptr<const std::vector<Placement>> placements);

    std::string csv() const override;
    QString readOutAt(const QPoint& point) const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QRectF area() const;
    QRectF rectOf(const Placement& placement) const;
    void paintAxes(QPainter& painter) const;

    Shape m_shape;
    std::shared_ptr<const std::vector<Placement>> m_placements;
    std::optional<std::size_t> m_rowAxis;
    std::optional<std::size_t> m_columnAxis; // none means the flattened elements
};

/// "[0:16, :]", "elements 0–511", or "all of it".
QString partText(const Placement& placement, const Shape& shape);

} // namespace wscope::ui
