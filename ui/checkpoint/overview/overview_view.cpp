#include "ui/checkpoint/overview/overview_view.h"

#include "core/service/layer_maps.h"
#include "ui/base/text.h"
#include "ui/checkpoint/overview/findings_view.h"
#include "ui/document/document.h"
#include "ui/plots/layer_map_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/share_bar.h"

namespace wscope::ui {
namespace {

std::vector<ShareBar::Share> sharesOf(const std::vector<Share>& shares)
{
    std::vector<ShareBar::Share> shown;
    std::ranges::transform(shares, std::back_inserter(shown),
                           [](const Share& share) { return ShareBar::Share{toQt(share.label), share.bytes}; });
    return shown;
}

} // namespace

OverviewView::OverviewView(Document& document)
    : m_document(document), m_verdict(new Banner), m_byDType(new ShareBar("Bytes by dtype")),
      m_byPart(new ShareBar("Bytes by part")), m_findings(new FindingsView(false)),
      m_layers(new LayerMapView(service::checkpointMetrics()))
{
    auto* facts = new QWidget;
    QVBoxLayout* left = column(facts);
    left->addLayout(row({m_byDType}, {16, 4, 10, 12}));
    left->addLayout(row({m_byPart}, {16, 0, 10, 16}));
    left->addLayout(row({heading("Findings")}, {16, 0, 0, 0}));
    left->addWidget(m_findings, 1);
    facts->setMinimumWidth(220);
    QHBoxLayout* columns = row({}, {0, 8, 4, 4});
    columns->addWidget(facts, 3);
    columns->addWidget(m_layers, 5);
    m_verdict->setAccessibleName("Verdict");
    body().addWidget(m_verdict);
    body().addLayout(columns, 1);

    m_findings->setDocument(&document);
    connect(m_findings, &FindingsView::findingPicked, this, &OverviewView::findingPicked);
    connect(m_layers, &LayerMapView::keyPicked, this, &OverviewView::keyPicked);
    connect(&document, &Document::findingsChanged, this, &OverviewView::showVerdict);
    connect(&document, &Document::scanStateChanged, this, &OverviewView::showVerdict);
    connect(&document, &Document::statsChanged, this, [this] { mapLayers(true); });
}

void OverviewView::setScope(Scope scope)
{
    m_scope = std::move(scope);
    m_findings->setGroup(m_scope.group().value_or(""));
    showVerdict();
    mapLayers(false);
    invalidate();
}

void OverviewView::refresh()
{
    load(
        "Summing up",
        [scope = m_scope](const Job&) {
            const Snapshot& snapshot = *scope.snapshot;
            if (scope.isWhole() && !scope.isFiltered()) {
                return snapshot.overview;
            }
            return service::overview(snapshot, scope.tensors());
        },
        [this](const Overview& overview) {
            m_byDType->setShares(sharesOf(overview.byDType));
            m_byPart->setShares(sharesOf(overview.byPart));
        });
}

void OverviewView::clearContent()
{
    m_byDType->setShares({});
    m_byPart->setShares({});
}

void OverviewView::showVerdict()
{
    if (!m_scope.group().value_or("").empty()) {
        m_verdict->say(Tone::Muted, {});
        return;
    }
    const Audit& audit = m_document.findings()->audit;
    const bool hasAlarm = !audit.findings.empty() && audit.findings.front().severity != Severity::Note;
    const Tone calm = audit.isSound() ? Tone::Good : Tone::Accent;
    const bool isScanning = m_document.scanState() == Document::ScanState::Running;
    const QString rest = isScanning ? "The values are being scanned." : oneLine(audit.caveat());
    m_verdict->say(hasAlarm ? toneOf(audit.findings.front().severity) : calm,
                   (oneLine(audit.verdict()) + " " + rest).trimmed());
    if (hasAlarm) {
        m_verdict->addButton("Show Why", [this, worst = audit.findings.front()] { emit findingPicked(worst); });
    }
}

void OverviewView::mapLayers(bool sameSubject)
{
    if (!m_scope.tree) {
        return;
    }
    m_layers->setMapper(
        [scope = m_scope, cache = m_document.stats()](const LayerMapRequest& request, const Job& job) {
            return service::layerMap(*scope.snapshot, *cache, scope.tensors(), request, job);
        },
        sameSubject);
}

} // namespace wscope::ui
