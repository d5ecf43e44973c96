#include "ui/timeline/run_page.h"

#include "core/analysis/statistics/filter.h"
#include "core/base/text.h"
#include "core/io/location.h"
#include "core/io/ssh/address.h"
#include "ui/base/locations.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/keys/filter_box.h"
#include "ui/keys/key_tree_view.h"
#include "ui/timeline/step_list.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/form_dialog.h"
#include "ui/widgets/view_tabs.h"

#include <QPushButton>
#include <QtWidgets>

namespace wscope::ui {

/// Where the scan leaves the timeline so far, for the page to pick up.
struct RunPage::Latest {
    std::mutex mutex;
    ScannedRun scanned;

    ScannedRun exchange(ScannedRun other)
    {
        const std::scoped_lock lock(mutex);
        return std::exchange(scanned, std::move(other));
    }
};

namespace {

KeyTreePtr treeOf(const TimelinePtr& timeline, const std::string& terms, const Job& job)
{
    const TensorFilter filter(terms);
    std::vector<KeyTree::Section> sections(1);
    for (std::uint32_t position = 0; position < timeline->keys.size(); ++position) {
        if (filter.isEmpty() || filter.matchesKey(timeline->keys[position]) ||
            filter.matchesKey(timeline->names[position])) {
            sections.front().entries.push_back({timeline->names[position], position});
        }
    }
    std::ranges::sort(sections.front().entries, naturalLess, &KeyTree::Entry::key);
    return makeLarge<KeyTree>(std::move(sections), timeline, false, job);
}

} // namespace

RunPage::RunPage(std::string location, RunListing listing)
    : m_location(std::move(location)), m_choices(std::move(listing.checkpoints)),
      m_fileStamps(std::move(listing.fileStamps)), m_summary(new Banner), m_news(new Banner), m_loader(new Loader),
      m_steps(new StepList(m_choices)),
      m_model(new KeyTreeModel({"Key"}, "Whole checkpoint", this, "Whole checkpoint")),
      m_tree(new KeyTreeView(m_model, {})), m_filter(new FilterBox(m_tree)), m_filterNotice(new Banner),
      m_otherLoader(new Loader), m_otherButton(pushButton("Add a run…", this, [this] { toggleOtherRun(); })),
      m_view(new TimelineView(RunPage::title(), m_otherButton))
{
    m_summary->setObjectName("runSummary");
    m_filter->setPlaceholderText("Filter: q_proj  *.bias");
    m_tree->setSelectionMode(QAbstractItemView::SingleSelection);
    m_tree->setHeaderHidden(true);
    auto* keys = new QWidget;
    QVBoxLayout* keysLayout = column(keys);
    keysLayout->addLayout(row({m_filter}, {8, 8, 8, 4}));
    keysLayout->addWidget(m_filterNotice);
    keysLayout->addWidget(m_tree);
    QVBoxLayout* layout = column(this);
    layout->addWidget(m_summary);
    layout->addWidget(m_news);
    layout->addWidget(m_loader);
    layout->addWidget(m_otherLoader);
    layout->addWidget(
        splitter("run", Qt::Horizontal, splitter("steps", Qt::Vertical, m_steps, keys, {200, 380}), m_view, {360, 920}),
        1);
    setFocusProxy(m_steps);

    connect(m_steps, &StepList::openRequested, this, [this](const std::string& step) { emit openRequested(step, {}); });
    connect(m_steps, &StepList::compareRequested, this, [this](const std::string& earlier, const std::string& later) {
        emit compareRequested({.location = earlier}, {.location = later});
    });
    connect(m_view, &TimelineView::layerPicked, this, [this](const std::string& key, std::size_t step) {
        emit openRequested(m_choices[step].location, {key, "tensors"});
    });
    connect(m_filter, &QLineEdit::textChanged, this, &RunPage::buildTree);
    connect(m_tree, &KeyTreeView::nodesSelected, this, &RunPage::showSelection);
    connect(m_tree, &KeyTreeView::menuOpening, this,
            [this](QMenu& menu) { menu.addAction("Copy wscope Command", this, &Page::copyCommand); });
    if (isRemote(m_location) && !ssh::isAddress(m_location)) {
        m_loader->banner().say(Tone::Accent, "This run is remote, and its timeline downloads every checkpoint in full. "
                                             "Open one to see its size.");
        m_loader->banner().addButton("Download and scan", [this] { scan(); });
    } else {
        scan();
        watch();
    }
}

QString RunPage::title() const
{
    return oneLine(titleOf(m_location));
}

QString RunPage::status() const
{
    return "A run of " + countText(m_choices.size(), "checkpoint");
}

std::vector<std::string> RunPage::command() const
{
    std::vector<std::string> words{"timeline", m_location};
    if (m_model->tree() && !m_key.empty()) {
        const auto isStored = [this](const std::string& key) { return isUnder(key, m_key); };
        if (std::ranges::any_of(m_timeline->keys, isStored)) {
            words.push_back("--keys=" + m_key);
            return words;
        }
        // The command goes by stored keys, in which optimizer state has a position for a name.
        for (std::size_t key = 0; key < m_timeline->keys.size(); ++key) {
            if (isUnder(m_timeline->names[key], m_key)) {
                words.push_back("--keys=" + m_timeline->keys[key]);
            }
        }
    }
    return words;
}

void RunPage::land(const Landing& landing)
{
    if (!landing.key.empty()) {
        m_key = landing.key;
        m_tree->selectKeys({landing.key});
    }
    m_view->tabs().choose(landing.view);
}

std::vector<std::string> RunPage::modelsToMerge() const
{
    return m_steps->selectedLocations();
}

void RunPage::focusFilter()
{
    m_filter->beginTyping();
}

void RunPage::scan()
{
    const auto latest = std::make_shared<Latest>();
    connect(&m_poll, &QTimer::timeout, this, [this, latest] { showScanned(latest->exchange({})); });
    m_poll.start(500);
    m_loader->load(
        "Scanning the run",
        [folder = m_location, choices = m_choices, latest](const Job& job) {
            return service::scanRun(folder, choices, job,
                                    [&](ScannedRun soFar) { latest->exchange(std::move(soFar)); });
        },
        [this](const ScannedRun& scanned) {
            m_poll.stop();
            showScanned(scanned);
        },
        Priority::Background);
}

void RunPage::watch()
{
    // A long run is looked at less often, to spare a shared file server.
    const std::chrono::milliseconds pause(
        std::max<std::size_t>({2000, 200 * m_choices.size(), 10 * m_fileStamps.size()}));
    QTimer::singleShot(pause, this, [this] {
        m_looking = Task(
            Priority::Background, [run = m_location](const Job& job) { return service::listRun(run, job); },
            [this](const RunListing& now) { compareWith(now); }, [this](const Error&) { watch(); });
    });
}

void RunPage::compareWith(const RunListing& now)
{
    if (!std::ranges::equal(now.checkpoints, m_choices, {}, &CheckpointChoice::label, &CheckpointChoice::label)) {
        m_news->say(Tone::Warning, "The run has gained or lost checkpoints since it was opened.");
    } else if (now.fileStamps != m_fileStamps) {
        m_news->say(Tone::Warning, "A checkpoint of the run has changed on disk since it was opened.");
    } else {
        watch();
        return;
    }
    m_news->addButton("Reload", [this] { reload(); });
}

void RunPage::showScanned(const ScannedRun& scanned)
{
    if (!scanned.timeline) {
        return;
    }
    m_timeline = scanned.timeline;
    m_steps->setTimeline(m_timeline);
    const std::optional<std::size_t> bad = m_timeline->firstBadStep();
    // Events are judged only when the scan is over.
    Tone tone = m_poll.isActive() || !m_timeline->logs.problems.empty() ? Tone::Accent : Tone::Good;
    if (bad || !m_timeline->events.empty()) {
        tone = bad ? Tone::Error : Tone::Warning;
    }
    m_summary->say(tone, oneLine(scanned.summary));
    if (!m_timeline->events.empty()) {
        offerEvent(m_timeline->events.front());
    }
    if (bad) {
        m_summary->addButton("Open " + withoutMnemonic(oneLine(m_choices[*bad].label)),
                             [this, bad] { emit openRequested(m_choices[*bad].location, {}); });
    }
    buildTree();
}

void RunPage::offerEvent(const RunEvent& event)
{
    if (!event.keys.empty()) {
        const auto key = std::ranges::find(m_timeline->keys, event.keys.front());
        m_summary->addButton(
            "Show", [this, name = m_timeline->names[key - m_timeline->keys.begin()]] { land({name, "curves"}); });
    }
    if (event.before && event.after) {
        const CheckpointChoice& before = m_choices[*event.before];
        const CheckpointChoice& after = m_choices[*event.after];
        const auto nameOf = [](const CheckpointChoice& choice) {
            return choice.step ? QString::number(*choice.step) : withoutMnemonic(oneLine(choice.label));
        };
        m_summary->addButton("Compare " + nameOf(before) + " with " + nameOf(after), [this, before, after] {
            emit compareRequested({.location = before.location}, {.location = after.location});
        });
    }
}

QString RunPage::models() const
{
    return m_otherName.isEmpty() ? title() : title() + " and " + m_otherName;
}

void RunPage::saveReport()
{
    saveAs(
        this, title() + "-run.html", "HTML (*.html)",
        [timeline = m_timeline, name = titleOf(m_location)](const Job&) { return service::report(*timeline, name); });
}

void RunPage::toggleOtherRun()
{
    if (!m_otherName.isEmpty()) {
        m_otherName.clear();
        m_otherButton->setText("Add a run…");
        m_view->setOtherRun(nullptr, {});
        return;
    }
    auto* dialog = new FormDialog(this, "Add a Run", "&Add");
    const LocationBox* folder = dialog->addLocation("Run");
    dialog->addNote("Its curves are drawn over this run's. A remote run is downloaded in full.");
    dialog->run([this, dialog, folder] {
        overlay(locationIn(folder));
        dialog->finish();
    });
}

void RunPage::overlay(const std::string& location)
{
    m_otherLoader->load(
        "Scanning the second run",
        [location](const Job& job) {
            const RunListing listing = service::listRun(location, job);
            if (listing.checkpoints.empty()) {
                throw Error(ErrorKind::Missing, location, "there are no checkpoints here", "choose a run's folder");
            }
            return service::scanRun(location, listing.checkpoints, job, [](const ScannedRun&) {});
        },
        [this, location](const ScannedRun& scanned) {
            m_otherName =
                titleOf(location) == titleOf(m_location) ? shortLocation(location) : oneLine(titleOf(location));
            m_otherButton->setText("Remove the second run");
            m_view->setOtherRun(scanned.timeline, m_otherName);
        },
        Priority::Background);
}

void RunPage::buildTree()
{
    if (!m_timeline) {
        return;
    }
    m_treeTask = Task(
        Priority::Interactive,
        [timeline = m_timeline, terms = m_filter->terms()](const Job& job) { return treeOf(timeline, terms, job); },
        [this](KeyTreePtr tree) {
            const std::string wanted = m_key;
            m_filterNotice->say(Tone::Accent, tree->size() > 1 || m_filter->terms().empty()
                                                  ? ""
                                                  : "No key matches. Here the filter takes text and globs.");
            m_model->setNarrowed(!m_filter->terms().empty());
            m_model->setTree(std::move(tree));
            m_tree->selectKeys({wanted});
        },
        [this](const Error& error) { m_filterNotice->say(Tone::Warning, describe(error)); });
}

void RunPage::showSelection()
{
    const KeyTree::Node& node = (*m_model->tree())[m_tree->selectedNodes().front()];
    m_key = node.key;
    m_view->setSubject(m_timeline, m_key, node.kind == KeyTree::Kind::Leaf);
}

} // namespace wscope::ui
