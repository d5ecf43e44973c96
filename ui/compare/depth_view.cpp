#include "ui/compare/depth_view.h"

#include "ui/base/text.h"
#include "ui/plots/line_plot.h"
#include "ui/widgets/basics.h"

#include <QBoxLayout>
#include <QCheckBox>

namespace wscope::ui {

DepthView::DepthView()
    : m_note(new ElidedLabel(Tone::Muted, Qt::ElideRight)), m_plot(new LinePlot("Relative L2 change"))
{
    auto* logarithmic = new QCheckBox("Log scale");
    QHBoxLayout* controls = row({}, {16, 8, 16, 0});
    controls->addWidget(m_note, 1);
    controls->addWidget(logarithmic);
    body().addLayout(controls);
    body().addWidget(m_plot, 1);
    m_plot->setFileStem("change-by-depth");
    m_plot->setScale(LinePlot::Scale::Linear);
    connect(logarithmic, &QCheckBox::toggled, this,
            [this](bool on) { m_plot->setScale(on ? LinePlot::Scale::Logarithmic : LinePlot::Scale::Linear); });
}

void DepthView::setMapper(LayerMapView::Mapper mapper, bool sameSubject)
{
    m_mapper = std::move(mapper);
    if (sameSubject) {
        freshen();
    } else {
        invalidate();
    }
}

void DepthView::refresh()
{
    if (m_mapper) {
        load(
            "", [mapper = m_mapper](const Job& job) { return mapper({}, job); },
            [this](const LayerMap& map) { showMap(map); });
    }
}

void DepthView::clearContent()
{
    m_plot->setLines({}, {});
}

void DepthView::showMap(const LayerMap& map)
{
    const Grid grid = gridOf(map.grid, {});
    std::vector<LinePlot::Line> lines;
    for (int role = 0; role < grid.columns.size(); ++role) {
        LinePlot::Line& line = lines.emplace_back(LinePlot::Line{grid.columns[role]});
        for (int row = 0; row < grid.rows.size(); ++row) {
            const std::optional<double> value = grid.at(row, role).value;
            line.points.push_back({.step = static_cast<double>(map.grid.layers[row]),
                                   .value = value,
                                   .faulty = value && !std::isfinite(*value)});
        }
    }
    const QString stack = map.stacks.empty() ? QString() : oneLine(map.stacks[map.chosen]);
    m_note->setText(map.stacks.empty() ? "There are no repeated layers here." : "The layers of " + stack);
    m_plot->setFigureName("Change by depth in " + stack);
    m_plot->setLines(std::move(lines), "layer");
}

} // namespace wscope::ui
