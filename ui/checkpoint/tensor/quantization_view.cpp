#include "ui/checkpoint/tensor/quantization_view.h"

#include "core/base/numbers.h"
#include "core/service/quantization.h"
#include "ui/base/text.h"
#include "ui/checkpoint/tensor/heat_map_view.h"
#include "ui/plots/code_plot.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"

#include <QBoxLayout>
#include <QLabel>

namespace wscope::ui {
namespace {

QVBoxLayout* titled(const QString& title, QWidget* content)
{
    QVBoxLayout* layout = column(nullptr);
    layout->addLayout(row({heading(title)}, {16, 4, 16, 0}));
    layout->addWidget(content, 1);
    return layout;
}

} // namespace

QuantizationView::QuantizationView(QWidget* parent)
    : LazyView(parent), m_metrics(new MetricStrip), m_codes(new CodePlot), m_scales(new HeatMapView)
{
    m_metrics->setObjectName("codeMetrics");
    auto* halves = new QHBoxLayout;
    halves->addLayout(titled("Codes", m_codes), 1);
    halves->addLayout(titled("Scales, one for each block", m_scales), 1);
    body().addLayout(row({m_metrics}, {16, 10, 16, 6}));
    body().addLayout(halves, 1);
}

void QuantizationView::setTensor(const Tensor& tensor)
{
    m_weight = service::hasCodes(tensor) ? std::optional(tensor) : std::nullopt;
    m_codes->setFileStem(oneLine(logicalKeyOf(tensor)) + "-codes");
    m_scales->setSeries(m_weight
                            ? std::vector{Series{oneLine(logicalKeyOf(tensor)) + "-scales", service::scalesOf(tensor)}}
                            : std::vector<Series>());
    invalidate();
}

void QuantizationView::refresh()
{
    if (!m_weight) {
        clearContent();
        return;
    }
    load(
        "Counting codes", [weight = *m_weight](const Job& job) { return service::codeUsage(weight, job); },
        [this](CodeUsage usage) { showUsage(std::move(usage)); });
}

void QuantizationView::clearContent()
{
    m_metrics->setMetrics({});
    m_codes->setUsage({});
}

void QuantizationView::showUsage(CodeUsage usage)
{
    const Encoding& encoding = *m_weight->encoding;
    const auto shareOf = [&](std::uint64_t count) {
        return toQt(formatShare(static_cast<double>(count) / static_cast<double>(usage.total)));
    };
    const std::uint64_t blocks = service::scalesOf(*m_weight).elements();
    m_metrics->setMetrics(
        {{"Bits a weight", numberText(encoding.bitsPerWeight(), 3), Tone::Text, "With the scales and other companions"},
         {"Codes used", integerText(usage.usedLevels()) + " of " + integerText(usage.levels.size())},
         {"Entropy", numberText(usage.entropy(), 3) + " bits", Tone::Text,
          "Far below the width of a code, the range is spent on outliers"},
         {"At the extremes", shareOf(usage.atExtremes), Tone::Text,
          "One weight in each block would be " + shareOf(blocks) + ". Many more means clipping."},
         {"Scales", integerText(blocks)}});
    m_codes->setUsage(std::move(usage));
}

} // namespace wscope::ui
