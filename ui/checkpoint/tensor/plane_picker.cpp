#include "ui/checkpoint/tensor/plane_picker.h"

#include "ui/widgets/basics.h"

#include <QGridLayout>
#include <QtWidgets>

namespace wscope::ui {

PlanePicker::PlanePicker(bool vectorAsColumn)
    : m_vectorAsColumn(vectorAsColumn), m_rows(comboBox("Axis of the rows")),
      m_columns(comboBox("Axis of the columns")), m_sliders(new QGridLayout)
{
    QVBoxLayout* layout = column(this, {16, 6, 16, 0}, 4);
    layout->addLayout(
        row({plainLabel("Rows", Tone::Muted), m_rows, plainLabel("Columns", Tone::Muted), m_columns, nullptr}));
    layout->addLayout(m_sliders);
    m_sliders->setHorizontalSpacing(16);
    m_sliders->setVerticalSpacing(4);
    setMinimumWidth(1);
    connect(m_rows, &QComboBox::activated, [this](int axis) { chooseAxis(m_plane.rowAxis, m_plane.columnAxis, axis); });
    connect(m_columns, &QComboBox::activated,
            [this](int axis) { chooseAxis(m_plane.columnAxis, m_plane.rowAxis, axis); });
    hide();
}

void PlanePicker::setShape(const Shape& shape)
{
    if (shape == m_shape) {
        return;
    }
    m_shape = shape;
    m_plane = Plane::standard(shape);
    if (shape.size() == 1 && m_vectorAsColumn) {
        std::swap(m_plane.rowAxis, m_plane.columnAxis);
    }
    if (shape.size() > 2) { // The longest axes show the most: a convolution's channels, not its 3 × 3 kernel.
        std::vector<std::size_t> axes(shape.size());
        std::iota(axes.rbegin(), axes.rend(), 0);
        std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return shape[axis]; });
        m_plane.rowAxis = std::min(axes[0], axes[1]);
        m_plane.columnAxis = std::max(axes[0], axes[1]);
    }
    showControls();
}

void PlanePicker::moveTo(const Shape& index)
{
    m_plane.position = index;
    showControls();
}

void PlanePicker::chooseAxis(std::optional<std::size_t>& chosen, std::optional<std::size_t>& other, int axis)
{
    if (other == static_cast<std::size_t>(axis)) {
        other = chosen;
    }
    chosen = axis;
    showControls();
    emit axesChanged();
}

void PlanePicker::showControls()
{
    clearLayout(*m_sliders);
    setVisible(m_shape.size() > 2);
    if (m_shape.size() <= 2) {
        return;
    }
    QStringList axes;
    for (std::size_t axis = 0; axis < m_shape.size(); ++axis) {
        axes << QString("axis %1 (%2)").arg(axis).arg(m_shape[axis]);
        if (axis != m_plane.rowAxis && axis != m_plane.columnAxis && m_shape[axis] > 1) {
            constexpr int across = 3;
            const int place = m_sliders->count();
            m_sliders->addWidget(sliderFor(axis), place / across, place % across);
        }
    }

    for (const auto& [box, axis] : {std::pair(m_rows, *m_plane.rowAxis), std::pair(m_columns, *m_plane.columnAxis)}) {
        box->clear();
        box->addItems(axes);
        box->setCurrentIndex(static_cast<int>(axis));
    }
}

QWidget* PlanePicker::sliderFor(std::size_t axis)
{
    const QString name = QString("Axis %1").arg(axis);
    auto* slider = new QSlider(Qt::Horizontal);
    auto* number = new QSpinBox;
    slider->setMaximum(static_cast<int>(std::min<std::uint64_t>(m_shape[axis] - 1, INT_MAX)));
    slider->setValue(static_cast<int>(m_plane.position[axis]));
    slider->setFocusPolicy(Qt::ClickFocus);
    number->setMaximum(slider->maximum());
    number->setValue(slider->value());
    number->setAccessibleName(name);
    connect(slider, &QSlider::valueChanged, number, &QSpinBox::setValue);
    connect(number, &QSpinBox::valueChanged, this, [this, slider, axis](int position) {
        slider->setValue(position);
        m_plane.position[axis] = position;
        emit positionChanged();
    });
    auto* holder = new QWidget;
    holder->setLayout(row({plainLabel(name, Tone::Muted), slider, number}));
    return holder;
}

} // namespace wscope::ui
