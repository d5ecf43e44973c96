#include "ui/compare/pair_browser.h"

#include "core/analysis/statistics/filter.h"
#include "core/base/text.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"
#include "ui/keys/filter_box.h"
#include "ui/keys/key_tree_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

std::size_t sectionOf(Status status)
{
    if (status == Status::OnlyLeft) {
        return 0;
    }
    return status == Status::OnlyRight ? 1 : 2;
}

KeyTreePtr treeOf(const Comparison& comparison, const std::string& terms, const std::set<Status>& statuses,
                  const Job& job)
{
    const TensorFilter filter(terms);
    if (filter.needsStats()) {
        throw Error(ErrorKind::Invalid, "", "a comparison has no statistics to filter by",
                    "use text, a glob, or dtype, shape and size");
    }
    const auto matches = [&](const Tensor* tensor) { return tensor != nullptr && filter.matches(*tensor, nullptr); };
    std::vector<KeyTree::Section> sections{{"Only on the left"}, {"Only on the right"}, {}};
    for (std::uint32_t pair = 0; pair < comparison.results.size(); ++pair) {
        const Status status = comparison.results[pair].status;
        if ((statuses.empty() || statuses.contains(status)) &&
            (matches(comparison.leftOf(pair)) || matches(comparison.rightOf(pair)))) {
            sections[sectionOf(status)].entries.push_back({comparison.keyOf(pair), pair});
        }
    }
    for (KeyTree::Section& section : sections) {
        if (!std::ranges::is_sorted(section.entries, naturalLess, &KeyTree::Entry::key)) {
            std::ranges::sort(section.entries, naturalLess, &KeyTree::Entry::key);
        }
    }
    return makeLarge<KeyTree>(std::move(sections), shareLarge(std::pair(comparison.left, comparison.right)), false,
                              job);
}

} // namespace

PairBrowser::PairBrowser(ComparisonSession& session)
    : m_session(session), m_model(new ComparisonTreeModel(this)),
      m_tree(new KeyTreeView(m_model, {"e4m3 49152×576", "e4m3 49152×576", "other shape", "8.8e−05"},
                             {ComparisonTreeModel::LeftColumn, ComparisonTreeModel::RightColumn})),
      m_filter(new FilterBox(m_tree)), m_notice(new Banner)
{
    makeSurface(this);
    setFocusProxy(m_tree);
    m_tree->setSelectionMode(QAbstractItemView::SingleSelection);
    auto* previous = new QAction(icon("up"), "Previous difference (F7)", this);
    auto* next = new QAction(icon("down"), "Next difference (F8)", this);
    QVBoxLayout* layout = column(this);
    layout->addLayout(row({m_filter, toolButton(previous), toolButton(next)}, {8, 8, 6, 4}));
    layout->addWidget(m_notice);
    layout->addWidget(m_tree, 1);

    connect(previous, &QAction::triggered, this, [this] { goToDifference(-1); });
    connect(next, &QAction::triggered, this, [this] { goToDifference(1); });
    connect(m_filter, &QLineEdit::textChanged, this, [this] { rebuild(false); });
    connect(m_tree, &KeyTreeView::nodesSelected, this, &PairBrowser::selectionChanged);
    connect(m_tree, &KeyTreeView::menuOpening, this, &PairBrowser::menuOpening);
    connect(&session, &ComparisonSession::stateChanged, this, &PairBrowser::followState);
}

KeyTree::NodeId PairBrowser::selectedNode() const
{
    return m_tree->selectedNodes().front();
}

void PairBrowser::selectKey(const std::string& key)
{
    m_wantedKey = m_model->tree() ? "" : key;
    if (!m_model->tree() || m_tree->selectKeys({key})) {
        return;
    }
    // The tree shows a pair under its right key, and the user may know it by its left one.
    const Comparison& comparison = content().state->comparison;
    for (std::size_t pair = 0; pair < comparison.results.size(); ++pair) {
        const Tensor* left = comparison.leftOf(pair);
        if (left != nullptr && left->key == key && m_tree->selectKeys({comparison.keyOf(pair)})) {
            return;
        }
    }
    m_notice->say(Tone::Warning, "There is no key " + oneLine(key) + " among these.");
    m_notice->addCloseButton();
}

void PairBrowser::goToDifference(int step)
{
    if (!m_model->tree()) {
        return;
    }
    const KeyTree& tree = *m_model->tree();
    const auto entries = tree.entriesOf(KeyTree::root);
    const KeyTree::Node& current = tree[selectedNode()];
    const std::int64_t count = std::ssize(entries);
    // A group stands just before its first entry.
    const std::int64_t from =
        std::int64_t{current.firstEntry} - (step > 0 && current.kind != KeyTree::Kind::Leaf ? 1 : 0);
    for (std::int64_t distance = 1; distance <= count; ++distance) {
        const auto position = static_cast<std::uint32_t>((from + step * distance + count) % count);
        if (isDifference(content().state->comparison.results[entries[position].item].status)) {
            m_tree->selectNode(tree.leafAt(position));
            return;
        }
    }
    m_notice->say(Tone::Accent, "No difference has been found among these keys.");
    m_notice->addCloseButton();
}

void PairBrowser::showOnly(std::set<Status> statuses)
{
    m_statuses = std::move(statuses);
    rebuild(false);
}

void PairBrowser::focusFilter()
{
    m_filter->beginTyping();
}

void PairBrowser::rebuild(bool sameRows)
{
    if (!m_session.state()) {
        return;
    }
    m_build = Task(
        Priority::Interactive,
        [state = m_session.state(), kept = sameRows ? m_model->tree() : nullptr, terms = m_filter->terms(),
         statuses = m_statuses](const Job& job) {
            return withChanges(state, kept ? kept : treeOf(state->comparison, terms, statuses, job));
        },
        [this, sameRows](ComparisonTree built) {
            m_model->setNarrowed(!m_statuses.empty() || !m_filter->terms().empty());
            m_model->setContent(std::move(built));
            if (sameRows) {
                emit selectionChanged();
            } else {
                m_notice->hide();
            }
            if (!m_wantedKey.empty()) {
                selectKey(std::exchange(m_wantedKey, {}));
            }
            followState();
        },
        [this](const Error& error) { m_notice->say(Tone::Warning, describe(error)); });
}

void PairBrowser::followState()
{
    const ComparisonStatePtr& shown = content().state;
    if (!m_build.isRunning() && shown != m_session.state()) {
        rebuild(shown && shown->generation == m_session.state()->generation && m_statuses.empty());
    }
}

} // namespace wscope::ui
