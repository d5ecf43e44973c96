#include "ui/checkpoint/overview/group_view.h"

#include "core/base/numbers.h"
#include "ui/base/locations.h"
#include "ui/base/text.h"
#include "ui/checkpoint/overview/files_view.h"
#include "ui/checkpoint/overview/metadata_view.h"
#include "ui/checkpoint/overview/overview_view.h"
#include "ui/checkpoint/overview/tensor_table.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

namespace wscope::ui {
namespace {

/// The tensors to overlay, if rows were chosen one by one and there are colours enough to tell them apart.
std::vector<Series> overlaidSeries(const Scope& scope)
{
    std::vector<Series> series;
    if (scope.nodes.size() > theme().series.size()) {
        return series;
    }
    for (const KeyTree::NodeId node : scope.nodes) {
        const auto position = Scope{scope.snapshot, scope.tree, {node}}.tensor();
        if (position && scope.snapshot->tensor(*position).isReadable()) {
            series.emplace_back(oneLine(scope.snapshot->keyOf(*position)), scope.snapshot->tensor(*position).values);
        }
    }
    return series;
}

} // namespace

GroupView::GroupView(Document& document)
    : m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)), m_tabs(new ViewTabs),
      m_overview(new OverviewView(document)), m_histograms(new HistogramView(HistogramView::Style::Brief)),
      m_table(new TensorTable(document)), m_metadata(new MetadataView(document)), m_files(new FilesView)
{
    m_tabs->addTab(m_overview, "Overview");
    m_tabs->addTab(m_histograms, "Histograms");
    m_tabs->addTab(m_table, "Tensors");
    m_tabs->addTab(m_metadata, "Metadata");
    m_tabs->addTab(m_files, "Files");
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_subtitle));
    layout->addWidget(m_tabs, 1);

    connect(m_overview, &OverviewView::keyPicked, this, [this](const std::string& key) { emit keysPicked({key}); });
    connect(m_overview, &OverviewView::findingPicked, this, &GroupView::findingPicked);
    connect(m_table, &TensorTable::keysPicked, this, [this](const std::vector<std::string>& keys) {
        emit keysPicked(keys);
        if (keys.size() > 1) {
            m_tabs->choose("histograms");
        }
    });
}

void GroupView::setScope(const Scope& scope, const Totals& totals)
{
    showTitle(scope, totals);
    const std::vector<Series> series = overlaidSeries(scope);
    const bool hasTensors = totals.tensors > 0;
    const bool hasValues = std::ranges::count(scope.nodes, KeyTree::root) > 0 || totals.values > 0;
    m_overview->setScope(scope);
    m_histograms->setSeries(series);
    m_table->setScope(scope);
    m_metadata->setScope(scope);
    m_files->setCheckpoint(scope.snapshot->checkpoint);
    m_tabs->setAvailable(m_table, hasTensors);
    m_tabs->setAvailable(m_metadata, hasValues);
    m_tabs->setAvailable(m_overview, scope.isWhole() || (hasTensors && scope.group()));
    m_tabs->setAvailable(m_histograms, !series.empty());
    m_tabs->setAvailable(m_files, scope.isWhole());
}

void GroupView::showTitle(const Scope& scope, const Totals& totals)
{
    const Overview& overview = scope.snapshot->overview;
    if (scope.isWhole()) {
        const bool filtered = totals.tensors < scope.snapshot->checkpoint->tensors.size();
        m_title->setText(oneLine(titleOf(scope.snapshot->checkpoint->location)));
        m_subtitle->setText(
            dotted({filtered ? "The filter leaves " + countText(totals.tensors, "tensor") : QString(),
                    oneLine(overview.architecture), overview.step ? QString("step %1").arg(*overview.step) : QString(),
                    oneLine(overview.headline)}));
        return;
    }
    const KeyTree::Node& first = (*scope.tree)[scope.nodes.front()];
    m_title->setText(scope.nodes.size() > 1 ? countText(scope.nodes.size(), "row") + " selected"
                                            : oneLine(first.key.empty() ? first.name : first.key));
    const QString tensors = dotted({countText(totals.tensors, "tensor"),
                                    toQt(formatCount(totals.elements)) + " elements", bytesText(totals.bytes)});
    m_subtitle->setText(dotted({totals.tensors > 0 ? tensors : QString(),
                                totals.values > 0 ? countText(totals.values, "saved value") : QString()}));
}

} // namespace wscope::ui
