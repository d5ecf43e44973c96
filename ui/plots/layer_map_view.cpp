#include "ui/plots/layer_map_view.h"

#include "ui/base/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

Grid roleGridOf(const LayerMap& map, const QString& metric, bool byRole)
{
    Grid grid = gridOf(map.grid, metric);

    if (byRole) {
        const double spread = std::max({grid.colours.high, grid.colours.low > 0 ? 1 / grid.colours.low : 1, 1.1});
        grid.colours = {.low = 1 / spread, .high = spread, .diverging = true, .logarithmic = true};
        grid.quantity += " ÷ the column's median";
    }
    return grid;
}

} // namespace

Grid gridOf(const LayerGrid& layers, const QString& quantity)
{
    Grid grid{.quantity = quantity, .rowTitle = "layer"};
    for (const std::uint64_t layer : layers.layers) {
        grid.rows << QString::number(layer);
    }
    std::ranges::transform(layers.columns, std::back_inserter(grid.columns), oneLine);
    grid.columns.replaceInStrings(QRegularExpression(R"((.)\.weight$)"), "\\1");
    grid.cells = layers.cells;
    grid.fitColours();
    return grid;
}

LayerMapView::LayerMapView(const std::vector<std::string_view>& metrics)
    : m_metric(comboBox("Metric", toQtList(metrics))), m_stack(comboBox("Stack of layers")),
      m_columns(comboBox("Columns")), m_byRole(new QCheckBox("By role")), m_map(new GridMap)
{
    m_byRole->setToolTip(
        "Divide each cell by the median of its column, zeros left out, so that an odd layer stands out");
    m_map->setFileStem("layer-map");
    m_stack->setMinimumWidth(60);
    m_stack->setMaximumWidth(220);
    auto* scroller = new QScrollArea;
    scroller->setWidgetResizable(true);
    scroller->setWidget(m_map);
    scroller->setFocusPolicy(Qt::NoFocus);
    body().addLayout(row({heading("Layer map"), nullptr, m_stack, m_columns, m_metric, m_byRole}, {0, 0, 8, 4}));
    body().addWidget(scroller, 1);
    m_stack->hide();
    m_columns->hide();
    for (QComboBox* box : {m_columns, m_metric}) {
        box->setMinimumWidth(70);
    }
    m_columns->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_columns, &QComboBox::activated, this, [this](int position) {
        m_chosenParts = m_partRoles[position];
        invalidate();
    });

    connect(m_metric, &QComboBox::currentIndexChanged, this, &LayerMapView::invalidate);
    connect(m_stack, &QComboBox::activated, this, [this](int position) {
        m_chosenStack = m_stacks[position];
        invalidate();
    });
    connect(m_byRole, &QCheckBox::toggled, this, &LayerMapView::invalidate);
    connect(m_map, &GridMap::cellPicked, this,
            [this](int row, int column) { emit keyPicked(std::string(m_map->grid().at(row, column).key)); });
}

void LayerMapView::setMapper(Mapper mapper, bool sameSubject)
{
    m_mapper = std::move(mapper);
    if (sameSubject) {
        freshen();
    } else {
        invalidate();
    }
}

void LayerMapView::refresh()
{
    const LayerMapRequest request{.metric = static_cast<std::size_t>(m_metric->currentIndex()),
                                  .stack = m_chosenStack,
                                  .byRole = m_byRole->isChecked(),
                                  .partsOf = m_chosenParts};
    load(
        showsOldSubject() ? "Arranging the layers" : "",
        [mapper = m_mapper, request, name = m_metric->currentText()](const Job& job) {
            LayerMap map = mapper(request, job);
            Grid grid = roleGridOf(map, name, request.byRole);
            return std::pair(std::move(map), std::move(grid));
        },
        [this](std::pair<LayerMap, Grid> found) {
            const LayerMap& map = found.first;
            if (!m_stack->view()->isVisible()) {
                m_stacks = map.stacks;
                m_stack->clear();
                for (const std::string& stack : m_stacks) {
                    m_stack->addItem(oneLine(stack));
                }
                m_stack->setCurrentIndex(static_cast<int>(map.chosen));
            }
            m_stack->setVisible(map.stacks.size() > 1);
            offerColumns(map);
            m_metric->setVisible(!map.stacks.empty());
            m_byRole->setVisible(!map.stacks.empty());
            m_map->setGrid(std::move(found.second), "There are no repeated layers here to map.");
        });
}

void LayerMapView::offerColumns(const LayerMap& map)
{
    if (m_columns->view()->isVisible()) {
        return;
    }
    m_partRoles = {""};
    m_columns->clear();
    m_columns->addItem("Roles");
    for (const auto& [role, kind] : map.partRoles) {
        m_partRoles.push_back(role);
        const QString module =
            oneLine(role).remove(QRegularExpression(R"(^(self_attn|mlp\.experts(\.\*)?)\.|\.weight$)"));
        m_columns->addItem((kind == PartKind::Heads ? "Heads of " : "Experts of ") + module);
        if (role == m_chosenParts) {
            m_columns->setCurrentIndex(m_columns->count() - 1);
        }
    }
    m_columns->setVisible(!map.partRoles.empty());
    m_map->setFigureName(m_metric->currentText() + " by layer, for the " + m_columns->currentText().toLower());
}

void LayerMapView::clearContent()
{
    m_map->setGrid({});
}

} // namespace wscope::ui
