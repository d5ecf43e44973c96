#include "ui/window/workspace.h"

#include "core/io/location.h"
#include "ui/base/icons.h"
#include "ui/base/locations.h"
#include "ui/base/recent.h"
#include "ui/base/sample_run.h"
#include "ui/base/text.h"
#include "ui/compare/comparison_page.h"
#include "ui/document/document.h"
#include "ui/window/opening_page.h"

#include <QtWidgets>

namespace wscope::ui {

namespace {

/// Scrolls rather than shortening a title beyond recognition.
class PageTabs final : public QTabBar {
protected:
    QSize minimumTabSizeHint(int position) const override
    {
        constexpr int fewestCharacters = 12;
        const int spare = fontMetrics().horizontalAdvance(tabText(position).mid(fewestCharacters));
        return tabSizeHint(position) - QSize(spare, 0);
    }
};

} // namespace

Workspace::Workspace(QWidget* parent) : QStackedWidget(parent), m_tabs(new PageTabs)
{
    m_tabs->setObjectName("pageTabs");
    m_tabs->setExpanding(false);
    m_tabs->setMovable(true);
    m_tabs->setElideMode(Qt::ElideMiddle);
    m_tabs->setFocusPolicy(Qt::NoFocus);
    m_tabs->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    connect(m_tabs, &QTabBar::currentChanged, this, &Workspace::showCurrent);
    connect(m_tabs, &QTabBar::tabMoved, this, [this](int from, int to) {
        Page* moved = m_pages[from];
        m_pages.erase(m_pages.begin() + from);
        m_pages.insert(m_pages.begin() + to, moved);
    });
}

void Workspace::setWelcomePage(Page* page)
{
    m_welcome = page;
    adopt(page);
    page->setFocus();
    showCurrent();
}

Page* Workspace::currentPage() const
{
    return m_pages.empty() ? m_welcome : m_pages[std::max(0, m_tabs->currentIndex())];
}

void Workspace::open(const std::string& pasted, const Landing& landing)
{
    const std::string location = fullLocation(pasted);
    const auto same = std::ranges::find_if(
        m_pages, [&](const Page* page) { return page->location() == location && (page->isRun() || !landing.asRun); });
    if (same != m_pages.end() && qobject_cast<OpeningPage*>(*same) == nullptr) {
        m_tabs->setCurrentIndex(positionOf(*same));
        (*same)->land(landing);
        return;
    }
    OpeningPage* opening = beginOpening(location, landing);
    if (same == m_pages.end()) {
        add(opening);
    } else {
        replace(*same, opening);
        m_tabs->setCurrentIndex(positionOf(opening));
    }
}

OpeningPage* Workspace::beginOpening(const std::string& location, const Landing& landing)
{
    auto* opening = new OpeningPage(location, landing);
    connect(opening, &OpeningPage::opened, this, [this, opening, location, landing](Page* page) {
        rememberLocation(isRemote(location) ? location : page->location());
        // A shard or an index leads to the whole checkpoint, which may be open already.
        const auto isTwin = [&](const Page* other) {
            return other != opening && other->location() == page->location() && other->isRun() == page->isRun();
        };
        if (std::ranges::any_of(m_pages, isTwin)) {
            closePage(opening);
            open(page->location(), landing);
            page->deleteLater();
        } else {
            replace(opening, page);
        }
    });
    return opening;
}

void Workspace::compare(const Side& left, const Side& right, const Landing& landing)
{
    // A review follows its document's edits, so a second one would show the same.
    const auto isSameReview = [&](const Page* page) {
        const auto* comparison = qobject_cast<const ComparisonPage*>(page);
        return comparison != nullptr && comparison->session().left().followsOriginal &&
               comparison->session().left().document == left.document;
    };
    if (const auto same = std::ranges::find_if(m_pages, isSameReview); left.followsOriginal && same != m_pages.end()) {
        m_tabs->setCurrentIndex(positionOf(*same));
        return;
    }
    auto* page = new ComparisonPage(left, right);
    page->land(landing);
    add(page);
}

void Workspace::openSample(const Landing& landing)
{
    m_unpacking = Task(
        Priority::Interactive, [](const Job&) { return unpackSampleRun(); },
        [this, landing](const std::string& run) {
            open(run);
            open(sampleStepWithFaults(), landing);
        },
        [this](const Error& error) { emit failed(error); });
}

void Workspace::closePage(Page* page)
{
    if (page == m_welcome || !mayClose(page)) {
        return;
    }
    const int position = positionOf(page);
    if (position == std::ssize(m_pages)) {
        return; // It went away while its question was open.
    }
    page->discard();
    m_pages.erase(m_pages.begin() + position);
    m_tabs->removeTab(position);
    labelTabs();
    showCurrent();
    page->disconnect(this);
    page->deleteLater();
}

bool Workspace::mayCloseAll()
{
    // While a question is open, pages that finish opening are added, replaced or closed. So each round looks anew.
    QList<QPointer<Page>> asked;
    const auto isUnasked = [&](Page* page) { return !asked.contains(page); };
    for (auto next = m_pages.begin(); next != m_pages.end(); next = std::ranges::find_if(m_pages, isUnasked)) {
        asked << *next;
        if (!mayClose(asked.back())) {
            return false;
        }
    }
    std::ranges::for_each(m_pages, &Page::discard);
    return true;
}

void Workspace::cycle(int step)
{
    if (m_tabs->count() > 0) {
        m_tabs->setCurrentIndex((m_tabs->currentIndex() + step + m_tabs->count()) % m_tabs->count());
    }
}

void Workspace::add(Page* page)
{
    m_pages.push_back(page);
    const int position = m_tabs->addTab({});
    adopt(page);
    m_tabs->setCurrentIndex(position);
    showCurrent();
}

void Workspace::replace(Page* old, Page* page)
{
    m_pages[positionOf(old)] = page;
    adopt(page);
    showCurrent();
    old->disconnect(this);
    old->deleteLater();
}

void Workspace::adopt(Page* page)
{
    addWidget(page);
    connect(page, &Page::openRequested, this, &Workspace::open);
    connect(page, &Page::compareRequested, this, [this](const Side& left, const Side& right) { compare(left, right); });
    if (page == m_welcome) {
        return;
    }
    connect(page, &Page::reopenRequested, this,
            [this, page] { replace(page, beginOpening(page->location(), {.asRun = page->isRun()})); });
    connect(page, &Page::announced, this, &Workspace::announced);
    const auto label = [this] {
        labelTabs();
        emit pageChanged();
    };
    auto* closer = new QToolButton;
    closer->setIcon(icon("close", Tone::Muted));
    closer->setAccessibleName("Close tab");
    closer->setProperty("close", true);
    closer->setFocusPolicy(Qt::NoFocus);
    connect(closer, &QToolButton::clicked, page, [this, page] { closePage(page); });
    connect(page, &QObject::destroyed, closer, &QObject::deleteLater);
    m_tabs->setTabButton(positionOf(page), QTabBar::RightSide, closer);
    connect(page, &Page::changed, this, label);
    emit pageAdded(page);
    label();
}

bool Workspace::mayClose(Page* page)
{
    if (page->document() != nullptr && page->document()->isEdited()) {
        m_tabs->setCurrentIndex(positionOf(page)); // To show what the question is about.
    }
    return page->mayClose();
}

void Workspace::labelTabs()
{
    for (int position = 0; position < std::ssize(m_pages); ++position) {
        const std::string location = m_pages[position]->location();
        const auto isNamesake = [&](const Page* other) {
            return other->location() != location && titleOf(other->location()) == titleOf(location);
        };
        const QString folder =
            std::ranges::any_of(m_pages, isNamesake) ? oneLine(baseName(parentOf(location))) + "/" : "";
        const QString title = withoutMnemonic(folder + m_pages[position]->title());
        if (m_tabs->tabText(position) != title) {
            m_tabs->setTabText(position, title);
        }
        m_tabs->setTabToolTip(position, plainToolTip(shortLocation(location)));
    }
}

int Workspace::positionOf(const Page* page) const
{
    return static_cast<int>(std::ranges::find(m_pages, page) - m_pages.begin());
}

void Workspace::showCurrent()
{
    if (Page* page = currentPage(); page != currentWidget() && indexOf(page) >= 0) {
        setCurrentWidget(page);
        page->setFocus();
    }
    emit pageChanged();
}

} // namespace wscope::ui
