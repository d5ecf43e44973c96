#include "ui/keys/key_browser.h"

#include "core/analysis/statistics/filter.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/edits.h"
#include "core/service/values.h"
#include "ui/base/icons.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/keys/checkpoint_tree_model.h"
#include "ui/keys/filter_box.h"
#include "ui/keys/key_tree_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/inline_editor.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

constexpr const char* filterHelp = "All terms must hold, and \"-\" before one negates it.\n"
                                   "q_proj   *.bias   dtype:bf16   shape:768x3072\n"
                                   "has:nan   has:inf   has:zero   size>100MB   params>=1M   rank=2\n"
                                   "std<0.01, and likewise min, max, absmax, mean, l2 and zeros";

KeyTreePtr filteredTree(const SnapshotPtr& snapshot, const StatsCache& cache, const TensorFilter& filter, bool fold,
                        const Job& job)
{
    const bool needsStats = filter.needsStats();
    const auto matches = [&](std::uint32_t item) {
        if (!snapshot->isTensor(item)) {
            return filter.matchesKey(snapshot->keyOf(item));
        }
        const auto stats = needsStats ? service::knownStatistics(cache, snapshot->tensor(item)) : std::nullopt;
        return filter.matches(snapshot->tensor(item), stats ? &*stats : nullptr);
    };
    const auto isShown = [&](std::uint32_t item) { return filter.isEmpty() || matches(item); };
    const EncodingGroups groups(*snapshot->checkpoint);
    std::vector<KeyTree::Section> sections(1);
    for (const std::uint32_t item : snapshot->order) {
        job.throwIfStopped();
        const Tensor* member =
            snapshot->isTensor(item) && snapshot->tensor(item).encoding ? &snapshot->tensor(item) : nullptr;
        const std::optional<std::size_t> weight = member != nullptr ? groups.of(*member).weight : std::nullopt;
        if (weight && isShown(*weight)) {
            KeyTree::Stored& stored = sections.front().quantized[*weight];
            stored.key = snapshot->tensor(*weight).key;
            if (member->isCompanion) {
                stored.companions.push_back({member->key, item});
                continue;
            }
        }
        if (isShown(item)) {
            sections.front().entries.push_back({snapshot->keyOf(item), item});
        }
    }
    return makeLarge<KeyTree>(std::move(sections), snapshot, fold, job);
}

} // namespace

KeyBrowser::KeyBrowser(Document& document)
    : m_document(document), m_model(new CheckpointTreeModel(this)),
      m_tree(new KeyTreeView(m_model,
                             {std::ranges::any_of(document.snapshot()->checkpoint->tensors, &Tensor::isEncoded)
                                  ? "nvfp4 · 8.88 b"
                                  : "mixed",
                              "Shape, params", "888 MB "},
                             {CheckpointTreeModel::ShapeColumn})),
      m_filter(new FilterBox(m_tree)), m_fold(new QAction(icon("fold"), "Fold repeated layers and experts", this)),
      m_notice(new Banner)
{
    makeSurface(this);
    setFocusProxy(m_tree);
    m_fold->setCheckable(true);
    m_filter->setPlaceholderText("Filter: q_proj  dtype:bf16  has:nan  size>1MB");
    m_filter->setToolTip(plainToolTip(filterHelp));
    QVBoxLayout* layout = column(this);
    layout->addLayout(row({m_filter, toolButton(m_fold)}, {8, 8, 6, 4}));
    layout->addWidget(m_notice);
    layout->addWidget(m_tree, 1);

    connect(m_filter, &QLineEdit::textChanged, this, &KeyBrowser::rebuild);
    connect(m_fold, &QAction::toggled, this, &KeyBrowser::rebuild);
    connect(m_tree, &KeyTreeView::nodesSelected, this, &KeyBrowser::scopeChanged);
    connect(m_tree, &KeyTreeView::menuOpening, this, &KeyBrowser::menuOpening);
    connect(&document, &Document::snapshotChanged, this, &KeyBrowser::rebuild);
    connect(&document, &Document::findingsChanged, this, &KeyBrowser::refreshMarks);
    connect(&document, &Document::statsChanged, this, [this] {
        if (m_followsStats) {
            refreshMarks();
        }
    });
    rebuild();
}

Scope KeyBrowser::scope() const
{
    return {m_model->content().snapshot, m_model->tree(), m_tree->selectedNodes()};
}

Totals KeyBrowser::selectedTotals() const
{
    std::vector<KeyTree::NodeId> nodes = m_tree->selectedNodes();
    std::ranges::sort(nodes);
    const auto isInsideAnother = [&](KeyTree::NodeId node) {
        while (node != KeyTree::root) {
            node = (*m_model->tree())[node].parent;
            if (std::ranges::binary_search(nodes, node)) {
                return true;
            }
        }
        return false;
    };
    Totals totals;
    for (const KeyTree::NodeId node : nodes) {
        totals += isInsideAnother(node) ? Totals{} : (*m_model->content().totals)[node];
    }
    return totals;
}

void KeyBrowser::renameInPlace()
{
    const std::string from((*m_model->tree())[m_tree->selectedNodes().front()].key);
    const QRect cell = m_tree->visualRect(m_tree->currentIndex());
    auto* editor = new InlineEditor(m_tree->viewport(), {2, cell.top(), m_tree->viewport()->width() - 4, cell.height()},
                                    toQt(from));
    connect(editor, &InlineEditor::entered, this, [this, from](const QString& text) {
        if (const std::string to = text.trimmed().toStdString(); to != from) {
            m_document.apply({edits::rename(from, to)}, [this, to] { selectKeys({to}); });
        }
    });
}

void KeyBrowser::selectKeys(const std::vector<std::string>& keys)
{
    if (!m_build.isRunning() && m_tree->selectKeys(keys)) {
        return;
    }
    m_filter->clear();
    if (m_build.isRunning()) {
        m_wantedKeys = keys;
    } else {
        m_notice->say(Tone::Warning, "There is no key " + oneLine(keys.front()) + ".");
        m_notice->addCloseButton();
    }
}

void KeyBrowser::focusFilter()
{
    m_filter->beginTyping();
}

void KeyBrowser::setFolded(bool folded)
{
    m_fold->setChecked(folded);
}

bool KeyBrowser::isFolded() const
{
    return m_fold->isChecked();
}

void KeyBrowser::rebuild()
{
    TensorFilter filter;
    std::optional<Error> mistake;
    try {
        filter = TensorFilter(m_filter->terms());
    } catch (const Error& error) {
        mistake = error;
    }
    m_followsStats = filter.needsStats();
    m_outdated = false;
    m_build = Task(
        Priority::Interactive,
        [snapshot = m_document.snapshot(), stats = m_document.stats(), findings = m_document.findings(), filter,
         fold = isFolded()](const Job& job) {
            return withTotals(snapshot, filteredTree(snapshot, *stats, filter, fold, job), *findings);
        },
        [this, mistake, filtered = !filter.isEmpty()](CheckpointTree built) {
            if (built.snapshot != m_model->content().snapshot) {
                m_tree->holdPlace();
            }
            m_model->setNarrowed(filtered);
            m_model->setContent(std::move(built));
            showMatches(filtered);
            if (mistake) {
                m_notice->say(Tone::Warning, describe(*mistake));
            }
            if (!m_wantedKeys.empty()) {
                selectKeys(std::exchange(m_wantedKeys, {}));
            }
            if (m_outdated) {
                refreshMarks();
            }
        },
        [this](const Error& error) { m_notice->sayError(error); });
}

void KeyBrowser::refreshMarks()
{
    m_outdated = m_build.isRunning();
    if (m_outdated) {
        return;
    }
    if (m_followsStats || m_model->content().snapshot != m_document.snapshot()) {
        rebuild();
        return;
    }
    m_marks = Task(
        Priority::Normal,
        [shown = m_model->content(), findings = m_document.findings()](const Job&) {
            return withTotals(shown.snapshot, shown.keys, *findings);
        },
        [this](CheckpointTree marked) {
            if (marked.keys == m_model->tree()) {
                m_model->setContent(std::move(marked));
            }
        },
        [this](const Error& error) { m_notice->sayError(error); });
}

void KeyBrowser::showMatches(bool filtered)
{
    m_notice->hide();
    if (m_followsStats && m_document.scanState() != Document::ScanState::Done) {
        m_notice->say(Tone::Accent, "Only tensors that have been scanned can match.");
    } else if (filtered && (*m_model->tree())[KeyTree::root].entryCount == 0) {
        m_notice->say(Tone::Accent, "Nothing matches this filter.");
    }
}

} // namespace wscope::ui
