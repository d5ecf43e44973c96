#include "ui/compare/pair_view.h"

#include "core/analysis/statistics/computed_sources.h"
#include "ui/base/text.h"
#include "ui/checkpoint/tensor/heat_map_view.h"
#include "ui/checkpoint/tensor/histogram_view.h"
#include "ui/checkpoint/tensor/values_view.h"
#include "ui/compare/comparison_tree_model.h"
#include "ui/compare/difference_metrics.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/view_tabs.h"

namespace wscope::ui {
namespace {

QString sideText(const Tensor* tensor, const std::string& shownKey)
{
    if (tensor == nullptr) {
        return "absent";
    }
    return dotted({tensor->key == shownKey ? QString() : oneLine(tensor->key), toQt(nameOf(tensor->dtype())),
                   shapeText(tensor->shape())});
}

SourcePtr readableValues(const Tensor* tensor)
{
    return tensor != nullptr && tensor->isReadable() ? tensor->values : nullptr;
}

} // namespace

PairView::PairView(QWidget* parent)
    : QWidget(parent), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted)), m_metrics(new MetricStrip),
      m_explanation(new Banner), m_loader(new Loader), m_tabs(new ViewTabs),
      m_both(new HistogramView(HistogramView::Style::Brief)),
      m_differences(new HistogramView(HistogramView::Style::Brief)),
      m_heatMaps(new HeatMapView({"Left", "Right", "Right − left"})), m_values(new ValuesView({"Left", "Right"}))
{
    auto* histograms = new QWidget;
    QVBoxLayout* stacked = column(histograms);
    stacked->addWidget(m_both, 1);
    stacked->addWidget(m_differences, 1);
    m_tabs->addTab(histograms, "Histograms");
    m_tabs->addTab(m_heatMaps, "Heat maps");
    m_tabs->addTab(m_values, "Values");
    m_metrics->setObjectName("pairMetrics");
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_subtitle));
    layout->addLayout(row({m_metrics}, {16, 4, 16, 8}));
    layout->addWidget(m_explanation);
    layout->addWidget(m_loader);
    layout->addWidget(m_tabs, 1);
    connect(m_heatMaps, &HeatMapView::elementPicked, this, [this](std::uint64_t element) {
        m_tabs->setCurrentWidget(m_values);
        m_values->goTo(element);
    });
}

void PairView::setPair(const ComparisonState& state, std::uint32_t pair)
{
    if (std::exchange(m_shown, {state.generation, pair}) == std::pair(state.generation, pair)) {
        return;
    }
    const Comparison& comparison = state.comparison;
    const Tensor* left = comparison.leftOf(pair);
    const Tensor* right = comparison.rightOf(pair);
    const std::string& key = comparison.keyOf(pair);
    m_title->setText(oneLine(key));
    m_subtitle->setText(sideText(left, key) + "   →   " + sideText(right, key));
    m_left = readableValues(left);
    m_right = readableValues(right);
    m_loader->clear();
    const PairResult& result = comparison.results[pair];
    showSources(m_left, m_right);
    showResult(result);
    if (result.status == Status::Pending || (result.status == Status::Reshaped && result.explanation.empty())) {
        m_loader->load(
            "Comparing",
            [one = *left, other = *right, tolerance = comparison.tolerance](const Job& job) {
                return measurePair(one, other, tolerance, job);
            },
            [this](const PairResult& measured) { showResult(measured); });
    }
}

void PairView::showResult(const PairResult& result)
{
    const Tone tone = result.status == Status::Identical ? Tone::Good : toneOf(result.status);
    m_metrics->setMetrics(metricsOf({"Status", statusText(result.status), tone}, result.figures()));
    m_explanation->say(result.status == Status::Unreadable ? Tone::Error : Tone::Accent,
                       oneLine(result.explanation) + (result.realigned ? " They are shown brought into line." : ""));
    if (result.realigned) {
        showSources(result.realigned->left, result.realigned->right);
    }
}

void PairView::showSources(const SourcePtr& left, const SourcePtr& right)
{
    std::vector<Series> sides;
    if (left) {
        sides.emplace_back("left", left);
    }
    if (right) {
        sides.emplace_back("right", right);
    }
    m_both->setSeries(sides);
    const bool comparable = left && right && left->shape() == right->shape();
    if (comparable) {
        const Series difference("difference", differenceSource(left, right));
        m_differences->setSeries({difference}, "right − left");
        m_heatMaps->setSeries({sides[0], sides[1], difference});
        m_values->setSeries(sides, difference.values);
    } else {
        m_differences->setSeries({});
        m_heatMaps->setSeries({});
        m_values->setSeries({});
    }
    m_differences->setVisible(comparable);
    m_tabs->setAvailable(m_heatMaps, comparable);
    m_tabs->setAvailable(m_values, comparable);
}

} // namespace wscope::ui
