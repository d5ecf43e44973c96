#include "ui/checkpoint/tensor/heat_map_view.h"

#include "ui/base/text.h"
#include "ui/checkpoint/tensor/plane_picker.h"
#include "ui/plots/heat_map_plot.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

struct Mode {
    const char* name;
    Reduction reduction;
    bool isSigned;
};

constexpr std::array<Mode, 4> modes = {{{"Largest magnitude", Reduction::LargestMagnitude, false},
                                        {"Largest, with its sign", Reduction::LargestMagnitude, true},
                                        {"Mean", Reduction::Mean, true},
                                        {"RMS", Reduction::Rms, false}}};

std::vector<HeatMapImage> imagesOf(const std::vector<Series>& series, const HeatMapRequest& request, bool isSigned,
                                   bool logarithmic, const Job& job)
{
    std::vector<HeatMap> maps;
    std::ranges::transform(series, std::back_inserter(maps),
                           [&](const Series& one) { return service::heatMap(one.values, request, job); });
    const std::size_t sharing = std::min<std::size_t>(maps.size(), 2);
    const ColourMap shared = coloursFor(std::span(maps).first(sharing), isSigned, logarithmic);
    std::vector<HeatMapImage> images;
    for (std::size_t i = 0; i < maps.size(); ++i) {
        const ColourMap colours =
            i < sharing ? shared : coloursFor(std::span(maps).subspan(i, 1), isSigned, logarithmic);
        images.push_back(colourIn(std::move(maps[i]), colours));
    }
    return images;
}

QString axisTitle(const char* noun, std::optional<std::size_t> axis)
{
    return axis ? QString("%1 (axis %2)").arg(noun).arg(*axis) : QString();
}

QString blockText(const HeatMap& map)
{
    const bool single = map.blockRows * map.blockColumns == 1;
    return "Each cell is " + (single ? "one value" : shapeText({map.blockRows, map.blockColumns}) + " values");
}

} // namespace

HeatMapView::HeatMapView(const QStringList& titles)
    : m_picker(new PlanePicker(false)), m_mode(comboBox("What a cell shows")),
      m_logColours(new QCheckBox("Log colours")), m_blockSize(new ElidedLabel(Tone::Muted))
{
    for (const Mode& mode : modes) {
        m_mode->addItem(mode.name);
    }
    m_blockSize->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QHBoxLayout* controls = row({m_mode, m_logColours}, {16, 8, 16, 0});
    controls->setSpacing(14);
    controls->addWidget(m_blockSize, 1);
    auto* maps = new QGridLayout;
    maps->setSpacing(2);
    for (int position = 0; position < titles.size(); ++position) {
        if (!titles[position].isEmpty()) {
            maps->addWidget(heading(titles[position]), 0, position, Qt::AlignCenter);
            maps->setContentsMargins(0, 8, 0, 0);
        }
        maps->addWidget(addPlot(titles.size() == 1), 1, position);
        maps->setColumnStretch(position, position == 0 ? 6 : 5); // The first also holds the row numbers.
    }
    body().addLayout(controls);
    body().addWidget(m_picker);
    body().addLayout(maps, 1);

    connect(m_mode, &QComboBox::currentIndexChanged, this, [this](int position) {
        m_logColours->setEnabled(!modes[position].isSigned);
        refresh();
    });
    connect(m_logColours, &QCheckBox::toggled, this, &HeatMapView::refresh);
    connect(m_picker, &PlanePicker::positionChanged, this, &HeatMapView::freshen);
    connect(m_picker, &PlanePicker::axesChanged, this, [this] {
        showWholeMatrix();
        invalidate();
    });
}

void HeatMapView::setSeries(std::vector<Series> series, const std::optional<PartLayout>& parts)
{
    m_heads = parts && parts->kind == PartKind::Heads ? parts : std::nullopt;
    m_series = std::move(series);
    if (!m_series.empty() && m_series.front().values.shape() != m_picker->shape()) {
        m_picker->setShape(m_series.front().values.shape());
        showWholeMatrix(); // Otherwise the zoom stays, to look at the same place in one layer after another.
    }
    for (std::size_t i = 0; i < m_series.size(); ++i) {
        m_plots[i]->setFileStem(m_series[i].name + "-heat-map");
    }
    invalidate();
}

void HeatMapView::refresh()
{
    if (m_series.empty() || m_series.front().values.elements() == 0) {
        clearContent();
        return;
    }
    const Mode mode = modes[m_mode->currentIndex()];
    const QSize resolution = m_plots.front()->resolution();
    const HeatMapRequest request{.plane = m_picker->plane(),
                                 .region = m_plots.front()->regionInSight(),
                                 .mostRows = static_cast<std::size_t>(resolution.height()),
                                 .mostColumns = static_cast<std::size_t>(resolution.width()),
                                 .reduction = mode.reduction};
    load(
        "Reading",
        [series = m_series, request, mode, logarithmic = m_logColours->isChecked()](const Job& job) {
            return imagesOf(series, request, mode.isSigned, logarithmic, job);
        },
        [this](std::vector<HeatMapImage> images) {
            m_blockSize->setText(blockText(images.front().map) + (m_heads ? "; lines part the heads" : ""));
            const auto headLength = [this](std::optional<std::size_t> axis) {
                return m_heads && axis == m_heads->axis ? m_heads->length : 0;
            };
            for (std::size_t i = 0; i < images.size(); ++i) {
                m_plots[i]->setDividers(headLength(m_picker->plane().rowAxis),
                                        headLength(m_picker->plane().columnAxis));
                m_plots[i]->setImage(std::move(images[i]));
            }
        });
}

void HeatMapView::clearContent()
{
    m_blockSize->clear();
    for (HeatMapPlot* plot : m_plots) {
        plot->setImage({});
    }
}

void HeatMapView::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::StyleChange) {
        freshen();
    }
    LazyView::changeEvent(event);
}

HeatMapPlot* HeatMapView::addPlot(bool alone)
{
    using Place = HeatMapPlot::Place;
    const Place inRow = m_plots.empty() ? Place::First : Place::Following;
    auto* plot = new HeatMapPlot(alone ? Place::Alone : inRow);
    for (HeatMapPlot* other : m_plots) {
        plot->lead(other);
        other->lead(plot);
    }
    m_plots.push_back(plot);
    connect(plot, &HeatMapPlot::viewMoved, this, [this] {
        if (isVisible()) {
            refresh();
        } else {
            freshen();
        }
    });
    connect(plot, &HeatMapPlot::menuOpening, this, [this, plot](QMenu& menu, const QPoint& point) {
        if (const auto place = plot->elementAt(point); place && !plot->image().image.isNull()) {
            const std::uint64_t element =
                elementAt(m_picker->plane().indexAt(place->first, place->second), m_picker->shape());
            menu.addAction("Show the Values Here", this, [this, element] { emit elementPicked(element); });
        }
    });
    return plot;
}

void HeatMapView::showWholeMatrix()
{
    const Plane& plane = m_picker->plane();
    for (HeatMapPlot* plot : m_plots) {
        plot->setImage({});
        plot->setMatrix(plane.rows(m_picker->shape()), plane.columns(m_picker->shape()),
                        axisTitle("row", plane.rowAxis), axisTitle("column", plane.columnAxis));
    }
}

} // namespace wscope::ui
