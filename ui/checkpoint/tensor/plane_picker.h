#pragma once

#include "core/analysis/maps/plane.h"

#include <QWidget>

class QComboBox;
class QGridLayout;

namespace wscope::ui {

/// Chooses two axes of a tensor, with a slider for each of the others. Below three axes there is nothing to choose,
/// and it hides.
class PlanePicker : public QWidget {
    Q_OBJECT

public:
    /// A vector is a row, unless `vectorAsColumn`.
    explicit PlanePicker(bool vectorAsColumn);

    /// Keeps the choice if the shape is the same. It does not signal.
    void setShape(const Shape& shape);
    const Shape& shape() const { return m_shape; }
    const Plane& plane() const { return m_plane; }
    /// Moves to the plane that holds this element. It does not signal.
    void moveTo(const Shape& index);

signals:
    void axesChanged();
    void positionChanged();

private:
    void chooseAxis(std::optional<std::size_t>& chosen, std::optional<std::size_t>& other, int axis);
    void showControls();
    QWidget* sliderFor(std::size_t axis);

    bool m_vectorAsColumn;
    Shape m_shape;
    Plane m_plane;
    QComboBox* m_rows;
    QComboBox* m_columns;
    QGridLayout* m_sliders;
};

} // namespace wscope::ui
