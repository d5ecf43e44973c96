#include "ui/compare/comparison_page.h"

#include "core/base/numbers.h"
#include "core/io/location.h"
#include "ui/base/icons.h"
#include "ui/base/locations.h"
#include "ui/base/saving.h"
#include "ui/base/text.h"
#include "ui/compare/changes_view.h"
#include "ui/compare/matching_dialog.h"
#include "ui/compare/pair_browser.h"
#include "ui/compare/pair_view.h"
#include "ui/document/document.h"
#include "ui/export/merge_dialogs.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/progress_line.h"
#include "ui/widgets/question.h"
#include "ui/widgets/view_tabs.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

using Stage = ComparisonSession::Stage;

/// Two files of one name, as model.safetensors often is, go by their folders.
QString nameOf(const Side& side, const Side& other)
{
    if (!side.name.isEmpty()) {
        return side.name;
    }
    if (side.edited && side.location == other.location) {
        return "edited";
    }
    const bool ambiguous = side.location != other.location && titleOf(side.location) == titleOf(other.location);
    return oneLine(titleOf(ambiguous ? parentOf(side.location) : side.location)) + (side.edited ? " (edited)" : "");
}

} // namespace

ComparisonPage::ComparisonPage(const Side& left, const Side& right)
    : m_session(new ComparisonSession(left, right, this)), m_summary(paragraph()), m_conclusions(paragraph()),
      m_progress(new ProgressLine), m_notice(new Banner), m_browser(new PairBrowser(*m_session)),
      m_changes(new ChangesView), m_pair(new PairView), m_views(new QStackedWidget)
{
    m_summary->setObjectName("summary");
    m_conclusions->setObjectName("conclusions");
    m_conclusions->setContentsMargins(12, 0, 12, 6);
    m_conclusions->hide();
    m_summary->setFont(scaledFont(font(), 1.15, QFont::DemiBold));
    m_views->addWidget(new QWidget); // until there is a tree
    m_views->addWidget(m_changes);
    m_views->addWidget(m_pair);
    QVBoxLayout* layout = column(this);
    layout->addLayout(row({m_summary}, {12, 9, 12, 5}));
    layout->addWidget(m_conclusions);
    layout->addLayout(makeControls());
    layout->addWidget(m_notice);
    layout->addWidget(rule());
    layout->addWidget(splitter("comparison", Qt::Horizontal, m_browser, m_views, {600, 680}), 1);
    setFocusProxy(m_browser);

    connect(m_session, &ComparisonSession::stateChanged, this, &ComparisonPage::showState);
    connect(m_session, &ComparisonSession::stageChanged, this, &ComparisonPage::showStage);
    connect(m_progress, &ProgressLine::cancelRequested, m_session, &ComparisonSession::stop);
    connect(m_browser, &PairBrowser::selectionChanged, this, &ComparisonPage::showSelection);
    connect(m_browser, &PairBrowser::menuOpening, this,
            [this](QMenu& menu) { menu.addAction("Copy wscope Command", this, &Page::copyCommand); });
    connect(m_changes, &ChangesView::keyPicked, m_browser, &PairBrowser::selectKey);
    for (const Side* side : {&left, &right}) {
        if (const auto* document = qobject_cast<const Document*>(side->document.data())) {
            connect(document, &Document::snapshotChanged, this, [this] {
                if (isVisible()) {
                    m_session->refreshSides(false);
                }
            });
        }
    }
    showStage();
}

void ComparisonPage::showEvent(QShowEvent* event)
{
    Page::showEvent(event);
    m_session->refreshSides(false);
}

QString ComparisonPage::title() const
{
    return nameOf(m_session->left(), m_session->right()) + " ↔ " + nameOf(m_session->right(), m_session->left());
}

QString ComparisonPage::status() const
{
    return dotted(
        {"Left: " + shortLocation(m_session->left().location), "Right: " + shortLocation(m_session->right().location)});
}

std::vector<std::string> ComparisonPage::command() const
{
    std::vector<std::string> words{"diff", m_session->left().location, m_session->right().location};
    const auto add = [&](const std::string& option, const std::string& value, bool wanted) {
        if (wanted) {
            words.push_back(option + "=" + value);
        }
    };
    const AlignOptions& options = m_session->options();
    for (const RenameRule& rule : options.renames) {
        add("--rename", rule.text(), true);
    }
    add("--left-root", options.leftRoot, !options.leftRoot.empty());
    add("--right-root", options.rightRoot, !options.rightRoot.empty());
    add("--atol", formatExact(m_session->tolerance().absolute), m_session->tolerance().absolute > 0);
    add("--rtol", formatExact(m_session->tolerance().relative), m_session->tolerance().relative > 0);
    return words;
}

void ComparisonPage::land(const Landing& landing)
{
    if (!landing.key.empty()) {
        m_browser->selectKey(landing.key);
    }
    m_changes->tabs().choose(landing.view);
    m_pair->tabs().choose(landing.view);
}

void ComparisonPage::focusFilter()
{
    m_browser->focusFilter();
}

void ComparisonPage::saveReport()
{
    saveAs(this, "comparison.html", "HTML (*.html)",
           [state = m_session->state()](const Job& job) { return service::report(state->comparison, job); });
}

void ComparisonPage::goToDifference(int step)
{
    m_browser->goToDifference(step);
}

void ComparisonPage::swapSides()
{
    const bool hasRules = !m_session->options().renames.empty();
    if (!hasRules || confirm(this, "Swap the sides, and drop the rename rules?",
                             "A rule turns left keys into right keys, and cannot be run backwards.", "&Swap")) {
        m_session->swapSides();
    }
}

void ComparisonPage::askForMatching()
{
    if (m_session->state()) {
        new MatchingDialog(*m_session, this);
    }
}

void ComparisonPage::askForAdapter()
{
    if (const ComparisonStatePtr& state = m_session->state()) {
        askToExtractAdapter(this, state->comparison.left, state->comparison.right);
    }
}

QLayout* ComparisonPage::makeControls()
{
    QHBoxLayout* controls = row({}, {12, 0, 8, 6});
    controls->setSpacing(6);
    for (const Status status : {Status::Changed, Status::Reshaped, Status::OnlyLeft, Status::OnlyRight,
                                Status::Unreadable, Status::Close, Status::Cast, Status::Identical, Status::Pending}) {
        auto* chip = m_chips[status] = new QToolButton;
        chip->setProperty("chip", true);
        chip->setCheckable(true);
        chip->setToolTip("Show only these");
        controls->addWidget(chip);
        chip->hide();
        connect(chip, &QToolButton::toggled, this, &ComparisonPage::filterByChips);
    }
    controls->addStretch();
    controls->addWidget(m_progress);
    m_matchValues =
        pushButton("Match by values…", this, [this] { (new MatchingDialog(*m_session, this))->matchByValues(); });
    m_matchValues->setToolTip("Pair the unmatched keys by what they hold, and infer rename rules");
    controls->addWidget(m_matchValues);
    m_matchValues->hide();
    m_extract = pushButton("Extract LoRA…", this, [this] { askForAdapter(); });
    controls->addWidget(m_extract);
    m_extract->hide();
    controls->addWidget(pushButton("Swap sides", this, [this] { swapSides(); }));
    controls->addWidget(pushButton("Matching and tolerance…", this, [this] { askForMatching(); }));
    return controls;
}

void ComparisonPage::showState()
{
    const ComparisonState& state = *m_session->state();
    m_summary->setText(oneLine(state.summary));
    m_extract->setVisible(state.counts.contains(Status::Changed) && !state.counts.contains(Status::OnlyLeft) &&
                          !state.counts.contains(Status::OnlyRight));
    m_matchValues->setVisible(state.counts.contains(Status::OnlyLeft) && state.counts.contains(Status::OnlyRight));
    m_conclusions->setText(state.conclusions ? oneLine(state.conclusions->text) : QString());
    m_conclusions->setVisible(!m_conclusions->text().isEmpty());
    for (const auto& [status, chip] : m_chips) {
        const std::size_t count = state.counts.contains(status) ? state.counts.at(status) : 0;
        chip->setText(integerText(count) + " " + statusText(status));
        chip->setVisible(count > 0 || chip->isChecked());
    }
}

void ComparisonPage::showStage()
{
    const Stage stage = m_session->stage();
    const std::optional<Error>& failure = m_session->failure();
    m_progress->finish();
    m_notice->hide();
    if (stage == Stage::Opening || stage == Stage::Measuring) {
        m_progress->follow(m_session->progress(), stage == Stage::Opening ? "Opening" : "Comparing");
    } else if (stage == Stage::NeedsDownloadConsent) {
        m_notice->say(Tone::Accent, "A pair is fetched when you look at it. Comparing all the values downloads " +
                                        bytesText(m_session->remoteBytes()) + ".");
        m_notice->addButton("Download and compare", [this] { m_session->resume(); });
    } else if (stage == Stage::Stopped) {
        m_notice->say(failure ? Tone::Error : Tone::Accent,
                      failure ? describe(*failure) : "The comparison was stopped.");
        m_notice->addButton(failure ? "Try again" : "Resume", [this] { m_session->resume(); });
    }
    if (!m_session->state()) {
        m_summary->setText(stage == Stage::Stopped ? "Nothing was compared." : "Opening both sides…");
    }
    emit changed();
}

void ComparisonPage::showSelection()
{
    const ComparisonTree& tree = m_browser->content();
    const KeyTree::NodeId node = m_browser->selectedNode();
    if ((*tree.keys)[node].kind == KeyTree::Kind::Leaf) {
        if (m_changes->isAncestorOf(window()->focusWidget())) {
            m_browser->setFocus();
        }
        m_pair->setPair(*tree.state, tree.keys->itemOf(node));
        m_views->setCurrentWidget(m_pair);
    } else {
        m_changes->setGroup(tree, node);
        m_views->setCurrentWidget(m_changes);
    }
}

void ComparisonPage::filterByChips()
{
    std::set<Status> statuses;
    for (const auto& [status, chip] : m_chips) {
        if (chip->isChecked()) {
            statuses.insert(status);
        }
    }
    m_browser->showOnly(std::move(statuses));
}

} // namespace wscope::ui
