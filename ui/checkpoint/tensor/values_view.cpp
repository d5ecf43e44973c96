#include "ui/checkpoint/tensor/values_view.h"

#include "ui/base/text.h"
#include "ui/checkpoint/tensor/plane_picker.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr std::uint64_t mostCopiedCells = 250'000;

struct Search {
    const char* name;
    Sought sought;
};

constexpr std::array<Search, 6> searches = {{{"Next NaN", Sought::NaN},
                                             {"Next Inf", Sought::Inf},
                                             {"Next negative", Sought::Negative},
                                             {"Minimum", Sought::Minimum},
                                             {"Maximum", Sought::Maximum},
                                             {"Largest magnitude", Sought::LargestMagnitude}}};

/// A screenful more on each side, so that scrolling seldom shows an empty cell.
ElementRange widened(const ElementRange& range)
{
    const std::uint64_t before = std::min(range.first, range.count);
    return {range.first - before, before + 2 * range.count};
}

/// Reads "3, 17" or "[3, -1]", or one number as a position in the flattened tensor.
std::optional<std::uint64_t> parseElement(const QString& text, const Shape& shape)
{
    const QStringList words = text.split(QRegularExpression(R"([\s,\[\]()]+)"), Qt::SkipEmptyParts);
    const Shape lengths = words.size() == 1 ? Shape{elementCount(shape)} : shape;
    if (words.size() != std::ssize(lengths)) {
        return std::nullopt;
    }
    Shape index;
    for (const QString& word : words) {
        bool isNumber = false;
        const qlonglong number = word.toLongLong(&isNumber);
        const std::uint64_t length = lengths[index.size()];
        index.push_back(static_cast<std::uint64_t>(number) + (number < 0 ? length : 0));
        if (!isNumber || index.back() >= length) {
            return std::nullopt;
        }
    }
    return elementAt(index, lengths);
}

QString tabSeparated(const Cells& cells, Notation notation)
{
    std::string text;
    for (std::size_t i = 0; i < cells.cells.size(); ++i) {
        if (i > 0) {
            text += i % cells.region.columns.count == 0 ? "\n" : "\t";
        }
        text += textOf(cells.cells[i], notation == Notation::Bits ? notation : Notation::Exact);
    }
    return toQt(text);
}

} // namespace

ValuesView::ValuesView(const QStringList& titles)
    : m_picker(new PlanePicker(true)), m_index(new QLineEdit),
      m_notation(comboBox("Notation", {"Short", "Exact digits", "Bits"})), m_current(new ElidedLabel),
      m_errand(new Loader)
{
    addControls(titles.size() > 1);
    auto* grids = new QGridLayout;
    grids->setContentsMargins(0, 6, 0, 0);
    for (int position = 0; position < titles.size(); ++position) {
        if (!titles[position].isEmpty()) {
            grids->addWidget(heading(titles[position]), 0, position, Qt::AlignCenter);
        }
        grids->addWidget(addGrid(), 1, position);
    }
    m_grids.front()->setEditable(titles.size() == 1);
    setFocusProxy(m_grids.back());
    m_current->setObjectName("currentValue");
    body().addWidget(m_picker);
    body().addLayout(grids, 1);
    body().addWidget(m_errand);
    body().addLayout(row({m_current}, {16, 5, 16, 5}));
    connect(m_picker, &PlanePicker::positionChanged, this, &ValuesView::invalidate);
    connect(m_picker, &PlanePicker::axesChanged, this, &ValuesView::resizeGrids);
}

void ValuesView::setSeries(std::vector<Series> series, std::optional<Values> difference)
{
    m_series = std::move(series);
    m_difference = std::move(difference);
    m_errand->clear();
    m_picker->setShape(m_series.empty() ? Shape{0} : m_series.front().values.shape());
    resizeGrids();
}

void ValuesView::goTo(std::uint64_t element)
{
    const Shape index = indexOf(element, m_picker->shape());
    const Plane& plane = m_picker->plane();
    m_picker->moveTo(index);
    invalidate();
    m_grids.back()->goTo({plane.rowAxis ? index[*plane.rowAxis] : 0, plane.columnAxis ? index[*plane.columnAxis] : 0});
}

void ValuesView::find(Sought sought)
{
    if (!m_series.empty()) {
        search(m_series.back().values, sought);
    }
}

void ValuesView::findLargestDifference()
{
    if (m_difference) {
        search(*m_difference, Sought::LargestMagnitude);
    }
}

void ValuesView::refresh()
{
    if (m_series.empty() || m_series.front().values.elements() == 0) {
        clearContent();
        return;
    }
    const Region visible = m_grids.front()->regionInSight();
    load(
        "Reading",
        [series = m_series, plane = m_picker->plane(),
         region = Region{widened(visible.rows), widened(visible.columns)}](const Job& job) {
            std::vector<Cells> read;
            std::ranges::transform(series, std::back_inserter(read),
                                   [&](const Series& one) { return service::cells(one.values, plane, region, job); });
            return read;
        },
        [this](const std::vector<Cells>& read) {
            for (std::size_t i = 0; i < read.size(); ++i) {
                m_grids[i]->setCells(read[i], read.size() == 2 ? read[1 - i] : Cells{});
            }
            describeCurrent();
        });
}

void ValuesView::clearContent()
{
    for (ValueGrid* grid : m_grids) {
        grid->setCells({});
    }
    m_current->clear();
}

void ValuesView::showEvent(QShowEvent* event)
{
    LazyView::showEvent(event);
    // A cell that was chosen while the grid had no size may now be out of sight.
    QTimer::singleShot(0, this, [this] { m_grids.back()->goTo(m_grids.back()->current()); });
}

void ValuesView::addControls(bool comparing)
{
    m_index->setAccessibleName("Go to index");
    m_index->setPlaceholderText("Go to index: 3, 17");
    m_index->setFixedWidth(fontMetrics().horizontalAdvance(m_index->placeholderText()) + 30);
    QPushButton* finder = menuButton(comparing ? "Find on the right" : "Find");
    for (const Search& one : searches) {
        finder->menu()->addAction(one.name, this, [this, sought = one.sought] { find(sought); });
    }
    QHBoxLayout* controls = row({m_index, finder, nullptr, m_notation}, {16, 8, 16, 0});
    if (comparing) {
        controls->insertWidget(1, pushButton("Largest difference", this, [this] { findLargestDifference(); }));
    }
    body().addLayout(controls);
    connect(m_index, &QLineEdit::returnPressed, this, &ValuesView::goToTypedIndex);
    connect(m_notation, &QComboBox::currentIndexChanged, this, [this](int position) {
        for (ValueGrid* grid : m_grids) {
            grid->setNotation(static_cast<Notation>(position));
        }
    });
}

ValueGrid* ValuesView::addGrid()
{
    auto* grid = new ValueGrid;
    const auto copy = [this, position = m_grids.size()] { copySelection(position); };
    m_grids.push_back(grid);
    connect(grid, &ValueGrid::viewMoved, this, [this, grid] {
        for (ValueGrid* other : m_grids) {
            if (other != grid) {
                other->follow(*grid);
            }
        }
        freshen();
    });
    connect(grid, &ValueGrid::selectionChanged, this, &ValuesView::describeCurrent);
    connect(grid, &ValueGrid::copyRequested, this, copy);
    connect(grid, &ValueGrid::numberTyped, this, &ValuesView::requestFill);
    grid->setContextMenuPolicy(Qt::ActionsContextMenu);
    grid->addAction("Copy Values", this, copy);
    grid->addAction("Copy Index", this, [this] { copyText(toQt(formatIndex(currentIndex()))); });
    return grid;
}

void ValuesView::resizeGrids()
{
    const Plane& plane = m_picker->plane();
    const bool empty = elementCount(m_picker->shape()) == 0;
    for (ValueGrid* grid : m_grids) {
        grid->setSize(empty ? 0 : plane.rows(m_picker->shape()), empty ? 0 : plane.columns(m_picker->shape()));
    }
    invalidate();
}

void ValuesView::goToTypedIndex()
{
    m_errand->clear();
    if (const auto element = parseElement(m_index->text(), m_picker->shape())) {
        goTo(*element);
        setFocus();
    } else {
        m_errand->banner().say(Tone::Warning, "Give one number for each axis, inside the shape " +
                                                  shapeText(m_picker->shape()) + ". Counting starts at 0.");
        m_errand->banner().addCloseButton();
    }
}

void ValuesView::search(const Values& values, Sought sought)
{
    if (values.elements() == 0) {
        return;
    }
    const std::uint64_t next = (elementAt(currentIndex(), m_picker->shape()) + 1) % values.elements();
    m_errand->load(
        "Searching", [values, sought, next](const Job& job) { return service::search(values, sought, next, job); },
        [this](std::optional<std::uint64_t> element) {
            if (element) {
                goTo(*element);
            } else {
                m_errand->banner().say(Tone::Accent, "There is no such value in this tensor.");
                m_errand->banner().addCloseButton();
            }
        });
}

void ValuesView::describeCurrent()
{
    QStringList values;
    for (const ValueGrid* grid : m_grids) {
        if (const Cell* cell = grid->cellAt(grid->current())) {
            values << toQt(cell->exact) + (m_grids.size() == 1 ? "  ·  bits " + toQt(cell->bits) : QString());
        }
    }
    m_current->setText(values.isEmpty() ? QString() : toQt(formatIndex(currentIndex())) + " = " + values.join("  →  "));
}

void ValuesView::copySelection(std::size_t grid)
{
    const Region region = m_grids[grid]->selection();
    if (m_series.empty() || m_series[grid].values.elements() == 0) {
        return;
    }
    if (region.rows.count * region.columns.count > mostCopiedCells) {
        m_errand->banner().say(Tone::Warning, "Up to " + countText(mostCopiedCells, "value") +
                                                  " can be copied. For more, export the tensor as .npy.");
        m_errand->banner().addCloseButton();
        return;
    }
    m_errand->load(
        "Copying",
        [values = m_series[grid].values, plane = m_picker->plane(), region,
         notation = static_cast<Notation>(m_notation->currentIndex())](const Job& job) {
            return tabSeparated(service::cells(values, plane, region, job), notation);
        },
        [](const QString& text) { copyText(text); });
}

void ValuesView::requestFill(const QString& number)
{
    const Region region = m_grids.front()->selection();
    const Plane& plane = m_picker->plane();
    Shape sizes(m_picker->shape().size(), 1);
    if (plane.rowAxis) {
        sizes[*plane.rowAxis] = region.rows.count;
    }
    if (plane.columnAxis) {
        sizes[*plane.columnAxis] = region.columns.count;
    }
    emit fillRequested(plane.indexAt(region.rows.first, region.columns.first), sizes, number);
}

Shape ValuesView::currentIndex() const
{
    const ValueGrid::Place place = m_grids.back()->current();
    return m_picker->plane().indexAt(place.row, place.column);
}

} // namespace wscope::ui
