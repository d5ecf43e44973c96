#include "ui/checkpoint/overview/overview_view.h"

#include "ui/base/text.h"
#include "ui/checkpoint/overview/findings_view.h"
#include "ui/document/document.h"
#include "ui/plots/layer_map_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/share_bar.h"

namespace wscope::ui {
namespace {

enum Metric { Std, LargestMagnitude, Rms, ZeroShare, NotFinite };

double metricOf(const Stats& stats, int metric)
{
    if (metric == NotFinite) {
        return static_cast<double>(stats.nan + stats.inf);
    }
    if (stats.finite() < stats.count) {
        return stats.nan > 0 ? NAN : INFINITY; // Whatever the metric, a fault must show.
    }
    switch (metric) {
    case Std:
        return stats.std;
    case LargestMagnitude:
        return stats.largestMagnitude();
    case Rms:
        return stats.rms();
    default:
        return stats.zeroShare();
    }
}

std::vector<ShareBar::Share> sharesOf(const std::vector<Share>& shares)
{
    std::vector<ShareBar::Share> shown;
    std::ranges::transform(shares, std::back_inserter(shown),
                           [](const Share& share) { return ShareBar::Share{toQt(share.label), share.bytes}; });
    return shown;
}

} // namespace

OverviewView::OverviewView(Document& document)
    : m_document(document), m_byDType(new ShareBar("Bytes by dtype")), m_byPart(new ShareBar("Bytes by part")),
      m_findings(new FindingsView(false)),
      m_layers(new LayerMapView({"Std", "Largest magnitude", "RMS", "Share of zeros", "NaN and Inf"}))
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
    body().addLayout(columns);

    m_findings->setDocument(&document);
    connect(m_findings, &FindingsView::findingPicked, this, &OverviewView::findingPicked);
    connect(m_layers, &LayerMapView::keyPicked, this, &OverviewView::keyPicked);
    connect(&document, &Document::statsChanged, this, [this] { mapLayers(true); });
}

void OverviewView::setScope(Scope scope)
{
    m_scope = std::move(scope);
    m_findings->setGroup(m_scope.group().value_or(""));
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
            std::vector<bool> chosen(snapshot.checkpoint->tensors.size());
            for (const std::uint32_t position : scope.tensors()) {
                chosen[position] = true;
            }
            return overviewOf(*snapshot.checkpoint, snapshot.links, chosen);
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

void OverviewView::mapLayers(bool sameSubject)
{
    if (!m_scope.tree) {
        return;
    }
    const auto entries = [scope = m_scope, cache = m_document.stats()](int metric) {
        std::vector<LayerMapView::Entry> found;
        for (const std::uint32_t position : scope.tensors()) {
            const Tensor& tensor = scope.snapshot->tensor(position);
            if (tensor.elements() > 1) { // A scalar, such as an optimizer's step, has no spread to show.
                const auto stats = cache->find(tensor.values);
                found.push_back({tensor.key, stats ? std::optional(metricOf(*stats, metric)) : std::nullopt});
            }
        }
        return found;
    };
    m_layers->setEntries(entries, sameSubject);
}

} // namespace wscope::ui
