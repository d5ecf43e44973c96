#include "ui/checkpoint/notices.h"

#include "ui/base/sample_run.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/progress_line.h"

namespace wscope::ui {

Notices::Notices(Document& document)
    : m_document(document), m_origin(new Banner), m_scan(new Banner), m_refusal(new Banner)
{
    QVBoxLayout* layout = column(this);
    for (Banner* banner : {m_origin, m_scan, m_refusal}) {
        layout->addWidget(banner);
    }
    auto* editing = new ProgressLine;
    layout->addWidget(editing);
    connect(editing, &ProgressLine::cancelRequested, &document, &Document::cancelEdits);
    connect(&document, &Document::editingChanged, editing, [this, editing] {
        if (const auto progress = m_document.editProgress()) {
            editing->follow(progress, "Making the edit");
        } else {
            editing->finish();
        }
    });
    m_refusal->setObjectName("refusal");
    connect(&document, &Document::reopened, this, &Notices::showOrigin);
    connect(&document, &Document::scanStateChanged, this, &Notices::showScanState);
    connect(&document, &Document::snapshotChanged, m_refusal, &QWidget::hide);
    connect(&document, &Document::editRefused, this, [this](const Error& error) {
        m_refusal->say(Tone::Error, "The edit was not made. " + describe(error));
        m_refusal->addCloseButton();
    });
    connect(&document, &Document::editChangedNothing, this, [this](const QString& title) {
        m_refusal->say(Tone::Accent, "“" + title + "” changes nothing, so it was left out of the history.");
        m_refusal->addCloseButton();
    });
    showOrigin();
}

void Notices::showOrigin()
{
    const std::vector<Error>& damage = m_document.original()->damage;
    if (!damage.empty()) {
        const QString more = damage.size() > 1 ? " Findings lists the rest." : "";
        m_origin->say(Tone::Error, "Only part of this checkpoint can be read. " + describe(damage.front()) + more);
    } else if (m_document.location() == sampleStepWithFaults()) {
        m_origin->say(Tone::Accent, "This is the last step of the sample run. Five faults were planted in it on "
                                    "purpose: click a finding to go to one.");
    } else {
        m_origin->say(Tone::Accent, {});
    }
    m_origin->addCloseButton();
}

void Notices::showScanState()
{
    const auto scan = [this] { m_document.startScan(); };
    if (m_document.scanState() == Document::ScanState::NeedsDownloadConsent) {
        m_scan->say(Tone::Accent, "This checkpoint is remote, and a tensor is fetched only when you look at it. "
                                  "Scanning all of it for statistics and faults downloads " +
                                      bytesText(m_document.bytesToDownload()) + ".");
        m_scan->addButton("Download and scan", scan);
    } else if (m_document.scanState() == Document::ScanState::Stopped) {
        const std::optional<Error>& failure = m_document.scanFailure();
        m_scan->say(failure ? Tone::Error : Tone::Accent,
                    failure ? describe(*failure) : "The scan was stopped, so statistics and findings are incomplete.");
        m_scan->addButton("Resume the scan", scan);
    } else {
        m_scan->say(Tone::Accent, {});
    }
    m_scan->addCloseButton();
}

} // namespace wscope::ui
