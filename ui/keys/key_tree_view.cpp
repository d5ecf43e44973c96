#include "ui/keys/key_tree_view.h"

#include "ui/base/text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tables/cell_delegate.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

/// Limits the open and selected keys that are remembered, because each is looked up on the GUI thread in a new tree.
constexpr std::size_t mostRemembered = 200;

} // namespace

KeyTreeView::KeyTreeView(KeyTreeModel* model, const QStringList& samples, QList<int> dispensable)
    : m_model(model), m_widths{0}, m_dispensable(std::move(dispensable))
{
    setAccessibleName("Keys");
    QTreeView::setModel(model);
    setItemDelegate(new CellDelegate(this));
    setUniformRowHeights(true);
    setIndentation(14);
    setSelectionMode(ExtendedSelection);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (const QString& sample : samples) {
        m_widths << fontMetrics().horizontalAdvance(sample) + 14;
        setColumnWidth(static_cast<int>(m_widths.size()) - 1, m_widths.back());
    }
    connect(model, &KeyTreeModel::modelReset, this, &KeyTreeView::restore);
    // Left to itself, the view would repaint only the top-level rows that the signal names.
    connect(model, &KeyTreeModel::dataChanged, viewport(), qOverload<>(&QWidget::update));
    connect(this, &QTreeView::expanded, [this](const QModelIndex& index) { remember(index, true); });
    connect(this, &QTreeView::collapsed, [this](const QModelIndex& index) { remember(index, false); });
}

std::vector<KeyTree::NodeId> KeyTreeView::selectedNodes() const
{
    std::vector<KeyTree::NodeId> nodes;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row) {
            nodes.push_back(KeyTreeModel::nodeOf(m_model->index(row, 0, range.parent())));
        }
    }
    if (nodes.empty() && m_model->tree()) {
        nodes.push_back(KeyTree::root);
    }
    return nodes;
}

bool KeyTreeView::selectKeys(const std::vector<std::string>& keys)
{
    const std::vector<KeyTree::NodeId> nodes = nodesOf(keys);
    if (!nodes.empty()) {
        select(nodes);
    }
    return !nodes.empty();
}

void KeyTreeView::selectNode(KeyTree::NodeId node)
{
    select({node});
}

void KeyTreeView::holdPlace()
{
    const std::vector<KeyTree::NodeId> nodes = selectedNodes();
    m_neighbourKeys.clear();
    if (nodes.empty() || nodes.front() == KeyTree::root) {
        return;
    }
    const QModelIndex first = m_model->indexOf(std::ranges::min(nodes));
    const QModelIndex last = m_model->indexOf(std::ranges::max(nodes));
    for (const QModelIndex& index : {last.siblingAtRow(last.row() + 1), first.siblingAtRow(first.row() - 1)}) {
        if (index.isValid()) {
            m_neighbourKeys.emplace_back((*m_model->tree())[KeyTreeModel::nodeOf(index)].key);
        }
    }
}

void KeyTreeView::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected)
{
    QTreeView::selectionChanged(selected, deselected);
    if (m_restoring) {
        return;
    }
    m_selectedKeys.clear();
    const std::vector<KeyTree::NodeId> nodes = selectedNodes();
    for (const KeyTree::NodeId node : nodes | std::views::take(mostRemembered)) {
        m_selectedKeys.emplace_back((*m_model->tree())[node].key);
    }
    emit nodesSelected();
}

void KeyTreeView::resizeEvent(QResizeEvent* event)
{
    const int wantedForKeys = fontMetrics().averageCharWidth() * 31;
    int spare = width() - wantedForKeys - std::accumulate(m_widths.begin(), m_widths.end(), 0);
    for (const int column : m_dispensable) {
        setColumnHidden(column, spare < 0);
        spare += m_widths[column];
    }
    QTreeView::resizeEvent(event);
}

void KeyTreeView::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy)) {
        copyText(selectedText(false));
    } else if (event->matches(QKeySequence::SelectAll) || event->key() == Qt::Key_Escape) {
        selectKeys({""});
    } else if (event->key() != Qt::Key_Asterisk) { // It would open every level below, however many rows that makes.
        QTreeView::keyPressEvent(event);
    }
}

void KeyTreeView::contextMenuEvent(QContextMenuEvent* event)
{
    QMenu menu(this);
    menu.addAction("Copy Key", QKeySequence::Copy, [this] { copyText(selectedText(false)); });
    menu.addAction("Copy Row", [this] { copyText(selectedText(true)); });
    emit menuOpening(menu);
    menu.exec(event->globalPos());
}

void KeyTreeView::restore()
{
    m_restoring = true;
    const bool narrowed = m_model->isNarrowed();
    if (narrowed || m_openKeys.empty()) {
        openFirstLevels(narrowed ? 400 : 45); // All that a filter left should be in sight.
    }
    if (!narrowed) {
        for (const KeyTree::NodeId node : nodesOf({m_openKeys.begin(), m_openKeys.end()})) {
            expand(m_model->indexOf(node));
        }
    }
    for (std::string& neighbour : std::exchange(m_neighbourKeys, {})) {
        if (nodesOf(m_selectedKeys).empty()) {
            m_selectedKeys = {std::move(neighbour)};
        }
    }
    const std::vector<KeyTree::NodeId> nodes = nodesOf(m_selectedKeys);
    select(nodes.empty() ? std::vector{KeyTree::root} : nodes);
    m_restoring = false;
    emit nodesSelected();
}

void KeyTreeView::openFirstLevels(std::size_t mostRows)
{
    const KeyTree& tree = *m_model->tree();
    std::vector<KeyTree::NodeId> level{KeyTree::root};
    for (std::size_t rows = 0; !level.empty();) {
        std::vector<KeyTree::NodeId> below;
        for (const KeyTree::NodeId node : level) {
            for (std::uint32_t child = 0; child < tree[node].childCount; ++child) {
                if (++rows > mostRows) {
                    return;
                }
                if (const KeyTree::NodeId id = tree[node].firstChild + child; m_model->isWorthOpening(id)) {
                    below.push_back(id);
                }
            }
        }
        for (const KeyTree::NodeId node : level) {
            setExpanded(m_model->indexOf(node), tree[node].childCount > 0 && node != KeyTree::root);
        }
        level = std::move(below);
    }
}

void KeyTreeView::remember(const QModelIndex& index, bool open)
{
    const std::string key((*m_model->tree())[KeyTreeModel::nodeOf(index)].key);
    if (!open) {
        m_openKeys.erase(key);
    } else if (!m_model->isNarrowed() && !key.empty() && m_openKeys.size() < mostRemembered) {
        m_openKeys.insert(key);
    }
}

void KeyTreeView::select(const std::vector<KeyTree::NodeId>& nodes)
{
    QItemSelection selection;
    for (const KeyTree::NodeId node : nodes) {
        const QModelIndex index = m_model->indexOf(node);
        for (QModelIndex above = index.parent(); above.isValid(); above = above.parent()) {
            expand(above);
        }
        selection.select(index, index);
    }
    const QModelIndex first = m_model->indexOf(nodes.front());
    if (!viewport()->rect().contains(visualRect(first).center())) {
        scrollTo(first, PositionAtCenter);
    }
    selectionModel()->setCurrentIndex(first, QItemSelectionModel::NoUpdate);
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

std::vector<KeyTree::NodeId> KeyTreeView::nodesOf(const std::vector<std::string>& keys) const
{
    std::vector<KeyTree::NodeId> nodes;
    for (const std::string& key : keys | std::views::take(mostRemembered)) {
        if (const auto node = m_model->tree() ? m_model->tree()->find(key) : std::nullopt) {
            nodes.push_back(*node);
        }
    }
    return nodes;
}

QString KeyTreeView::selectedText(bool wholeRows) const
{
    QStringList lines;
    for (const KeyTree::NodeId node : selectedNodes()) {
        QStringList cells{toQt((*m_model->tree())[node].key)};
        for (int column = 1; wholeRows && column < m_model->columnCount(); ++column) {
            cells << m_model->indexOf(node).siblingAtColumn(column).data().toString();
        }
        lines << cells.join('\t');
    }
    return lines.join('\n');
}

} // namespace wscope::ui
