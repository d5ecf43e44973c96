#include "ui/plots/layer_map_view.h"

#include "core/conventions/roles.h"
#include "ui/base/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr std::size_t mostCells = 40'000;
constexpr std::size_t mostStacks = 30;

struct Mapped {
    QStringList stacks;
    int chosen = 0;
    Grid grid;
};

Grid::Cell worstOf(std::span<const std::uint32_t> positions, std::span<const LayerMapView::Entry> entries)
{
    if (positions.empty()) {
        return {};
    }
    const std::uint32_t worst = std::ranges::max(positions, {}, [&](std::uint32_t position) {
        const double metric = entries[position].metric.value_or(-INFINITY);
        return std::isnan(metric) ? INFINITY : metric;
    });
    return {entries[worst].metric, std::string(entries[worst].key)};
}

Grid gridOf(const LayerStack& stack, std::span<const LayerMapView::Entry> entries)
{
    Grid grid{.rowTitle = "layer"};
    for (const std::uint64_t layer : stack.layers) {
        grid.rows << QString::number(layer);
    }
    for (const std::string& role : stack.roles) {
        grid.columns << oneLine(role).replace(QRegularExpression(R"((.)\.weight$)"), "\\1");
    }
    std::ranges::transform(stack.cells, std::back_inserter(grid.cells),
                           [&](const std::vector<std::uint32_t>& positions) { return worstOf(positions, entries); });
    return grid;
}

/// Roles differ so much in scale that one odd layer hides among them; against its own role, it stands out.
void divideByRoleMedians(Grid& grid)
{
    const auto roles = static_cast<std::size_t>(grid.columns.size());
    for (std::size_t role = 0; role < roles; ++role) {
        std::vector<double> known;
        for (std::size_t cell = role; cell < grid.cells.size(); cell += roles) {
            if (std::isfinite(grid.cells[cell].value.value_or(NAN))) {
                known.push_back(*grid.cells[cell].value);
            }
        }
        std::ranges::sort(known);
        const double median = known.empty() ? 0 : known[known.size() / 2];
        for (std::size_t cell = role; cell < grid.cells.size(); cell += roles) {
            if (std::optional<double>& value = grid.cells[cell].value; value.value_or(0) != 0) {
                *value /= median;
            }
        }
    }
    grid.fitColours();
    const double spread = std::max({grid.colours.high, grid.colours.low > 0 ? 1 / grid.colours.low : 1, 1.1});
    grid.colours = {.low = 1 / spread, .high = spread, .diverging = true, .logarithmic = true};
    grid.quantity += " ÷ the role's median";
}

/// Passes over stacks that are all zeros, as are those that a comparison finds unchanged.
int firstWithMetrics(std::span<const LayerStack> stacks, std::span<const LayerMapView::Entry> entries)
{
    const auto found = std::ranges::find_if(stacks, [&](const LayerStack& stack) {
        return std::ranges::any_of(stack.cells | std::views::join,
                                   [&](std::uint32_t position) { return entries[position].metric != 0.0; });
    });
    return found == stacks.end() ? 0 : static_cast<int>(found - stacks.begin());
}

Mapped mapOf(const std::vector<LayerMapView::Entry>& entries, const QString& wanted, const QString& metric, bool byRole)
{
    std::vector<std::string_view> keys;
    std::ranges::transform(entries, std::back_inserter(keys), &LayerMapView::Entry::key);
    std::vector<LayerStack> stacks = layerStacksOf(keys);
    std::erase_if(stacks, [](const LayerStack& stack) { return stack.cells.size() > mostCells; });
    // Optimizer state has more keys than the weights, but the weights are what people come to see.
    std::ranges::stable_partition(stacks,
                                  [](const LayerStack& stack) { return !toQt(stack.prefix).contains("optim"); });
    Mapped mapped;
    for (const LayerStack& stack : stacks | std::views::take(mostStacks)) {
        mapped.stacks << oneLine(stack.prefix);
    }
    if (!stacks.empty()) {
        const auto position = static_cast<int>(mapped.stacks.indexOf(wanted));
        mapped.chosen =
            position >= 0 ? position : firstWithMetrics(std::span(stacks).first(mapped.stacks.size()), entries);
        mapped.grid = gridOf(stacks[mapped.chosen], entries);
        mapped.grid.quantity = metric;
        mapped.grid.fitColours();
        if (byRole) {
            divideByRoleMedians(mapped.grid);
        }
    }
    return mapped;
}

} // namespace

LayerMapView::LayerMapView(const QStringList& metrics)
    : m_metric(comboBox("Metric", metrics)), m_stack(comboBox("Stack of layers")), m_byRole(new QCheckBox("By role")),
      m_map(new GridMap)
{
    m_byRole->setToolTip("Divide each cell by the median of its column, so that an odd layer stands out");
    m_map->setFileStem("layer-map");
    m_stack->setMinimumWidth(60);
    m_stack->setMaximumWidth(220);
    auto* scroller = new QScrollArea;
    scroller->setWidgetResizable(true);
    scroller->setWidget(m_map);
    scroller->setFocusPolicy(Qt::NoFocus);
    body().addLayout(row({heading("Layer map"), nullptr, m_stack, m_metric, m_byRole}, {0, 0, 8, 4}));
    body().addWidget(scroller, 1);
    m_stack->hide();

    connect(m_metric, &QComboBox::currentIndexChanged, this, &LayerMapView::invalidate);
    connect(m_stack, &QComboBox::textActivated, this, [this](const QString& stack) {
        m_chosenStack = stack;
        invalidate();
    });
    connect(m_byRole, &QCheckBox::toggled, this, &LayerMapView::invalidate);
    connect(m_map, &GridMap::cellPicked, this,
            [this](int row, int column) { emit keyPicked(std::string(m_map->grid().at(row, column).key)); });
}

void LayerMapView::setEntries(Entries entries, bool sameSubject)
{
    m_entries = std::move(entries);
    if (sameSubject) {
        freshen();
    } else {
        invalidate();
    }
}

void LayerMapView::refresh()
{
    load(
        showsOldSubject() ? "Arranging the layers" : "",
        [entries = m_entries, metric = m_metric->currentIndex(), name = m_metric->currentText(), stack = m_chosenStack,
         byRole = m_byRole->isChecked()](const Job&) { return mapOf(entries(metric), stack, name, byRole); },
        [this](Mapped mapped) {
            if (!m_stack->view()->isVisible()) {
                m_stack->clear();
                m_stack->addItems(mapped.stacks);
                m_stack->setCurrentIndex(mapped.chosen);
            }
            m_stack->setVisible(mapped.stacks.size() > 1);
            m_metric->setVisible(!mapped.stacks.isEmpty());
            m_byRole->setVisible(!mapped.stacks.isEmpty());
            m_map->setGrid(std::move(mapped.grid), "There are no repeated layers here to map.");
        });
}

void LayerMapView::clearContent()
{
    m_map->setGrid({});
}

} // namespace wscope::ui
