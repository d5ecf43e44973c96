#include "ui/window/opening_page.h"

#include "core/service/runs.h"
#include "ui/base/locations.h"
#include "ui/base/text.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/timeline/run_page.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"
#include "ui/window/remote_dialog.h"

namespace wscope::ui {

OpeningPage::OpeningPage(std::string location, Landing landing)
    : m_location(std::move(location)), m_landing(std::move(landing)), m_heading(heading({}, 1.25)), m_loader(new Loader)
{
    m_heading->setWordWrap(true);
    m_heading->setText("Opening " + OpeningPage::title());
    centreIn(this, 640, {m_heading, m_loader});
    connect(m_loader, &Loader::failed, this, [this](const Error& error) {
        m_heading->setText(title() + " was not opened");
        offerToCopyProgram(*m_loader, error, [this] { load(); });
        if (error.kind() ==
            ErrorKind::Unsupported) { // Here the remedy may be to replace the file, as for a Git LFS pointer.
            m_loader->banner().addButton("Try again", [this] { load(); });
        }
    });
    load();
}

void OpeningPage::load()
{
    m_loader->load(
        "Reading the index",
        [where = m_location, asRun = m_landing.asRun](const Job& job) { return service::open(where, job, asRun); },
        [this](Opened found) {
            Page* page = found.snapshot ? static_cast<Page*>(new CheckpointPage(found.snapshot))
                                        : new RunPage(m_location, std::move(found.run));
            page->land(m_landing);
            emit opened(page);
        });
}

QString OpeningPage::title() const
{
    return oneLine(titleOf(m_location));
}

} // namespace wscope::ui
