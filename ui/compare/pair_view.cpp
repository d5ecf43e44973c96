#include "ui/compare/pair_view.h"

#include "core/checkpoint/encoding.h"
#include "ui/base/text.h"
#include "ui/compare/comparison_tree_model.h"
#include "ui/compare/difference_metrics.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/loader.h"

namespace wscope::ui {
namespace {

QString sideText(const Tensor* tensor, const std::string& shownKey)
{
    if (tensor == nullptr) {
        return "absent";
    }
    return dotted({tensor->key == shownKey ? QString() : oneLine(tensor->key), typeText(*tensor),
                   shapeText(logicalShapeOf(*tensor))});
}

} // namespace

PairView::PairView(QWidget* parent)
    : QWidget(parent), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted)), m_metrics(new MetricStrip),
      m_explanation(new Banner), m_loader(new Loader), m_tabs(new TabTable<PairValues, PairView>)
{
    m_tabs->fill(*this, pairTabs());
    m_metrics->setObjectName("pairMetrics");
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_subtitle));
    layout->addLayout(row({m_metrics}, {16, 4, 16, 8}));
    layout->addWidget(m_explanation);
    layout->addWidget(m_loader);
    layout->addWidget(m_tabs, 1);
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

    m_loader->clear();
    const PairResult& result = comparison.results[pair];
    m_tabs->setSubject(service::valuesOf(state, pair));
    showResult(result);
    if (result.status == Status::Pending || (result.status == Status::Reshaped && result.explanation.empty())) {
        m_loader->load(
            "Comparing",
            [one = *left, other = *right, tolerance = comparison.tolerance](const Job& job) {
                return service::pairResult(one, other, tolerance, job);
            },
            [this](const PairResult& measured) {
                showResult(measured);
                if (measured.realigned) {
                    m_tabs->setSubject(service::valuesOf(nullptr, nullptr, measured));
                }
            });
    }
}

void PairView::showResult(const PairResult& result)
{
    const Tone tone = result.status == Status::Identical ? Tone::Good : toneOf(result.status);
    m_metrics->setMetrics(metricsOf({"Status", statusText(result.status), tone}, result.figures()));
    m_explanation->say(result.status == Status::Unreadable ? Tone::Error : Tone::Accent,
                       oneLine(result.explanation) + (result.realigned ? " They are shown brought into line." : ""));
}

} // namespace wscope::ui
