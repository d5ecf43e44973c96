#include "ui/checkpoint/tensor/tensor_view.h"

#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include "core/edit/edits.h"
#include "ui/base/text.h"
#include "ui/document/document.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"

namespace wscope::ui {
namespace {

QString decodingText(const Tensor& tensor)
{
    if (tensor.isCompanion) {
        return "part of a quantized weight";
    }
    if (infoOf(tensor.dtype()).kind == DTypeKind::Complex) {
        return "real and imaginary parts on a last axis";
    }
    return service::isDecoded(tensor) ? "shown decoded" : "";
}

QString subtitleOf(const Snapshot& snapshot, std::uint32_t position)
{
    const Tensor& tensor = snapshot.tensor(position);
    if (isOnlyAKey(tensor.dtype(), tensor.shape())) {
        return "Its dtype and shape are not known";
    }

    if (tensor.isEncoded()) {
        const Encoding& encoding = *tensor.encoding;
        const bool isDecoded = encoding.state == Encoding::State::Decoded;
        return dotted({isDecoded ? shapeText(logicalShapeOf(tensor)) : QString(), oneLine(encoding.summary),
                       isDecoded ? numberText(encoding.bitsPerWeight(), 3) + " bits a weight" : QString(),
                       bytesText(encoding.bytes()), snapshot.edited[position] ? "edited" : QString()});
    }
    return dotted(
        {toQt(nameOf(tensor.dtype())), shapeText(tensor.shape()),
         tensor.shape().size() > 1 ? countText(tensor.elements(), "value") : QString(), bytesText(tensor.bytes()),
         snapshot.repeated[position] ? "tied to " + oneLine(service::firstTiedKey(snapshot, position)) : QString(),
         decodingText(tensor), snapshot.edited[position] ? "edited" : QString()});
}

std::vector<ShownMetric> metricsOf(const Stats& stats)
{
    const auto number = [](const char* label, double value) {
        return ShownMetric{label, std::isnan(value) ? "–" : numberText(value), Tone::Text, toQt(formatExact(value))};
    };
    const auto fault = [](const char* label, std::uint64_t count) {
        return ShownMetric{label, integerText(count), count > 0 ? Tone::Error : Tone::Text};
    };
    return {number("Min", stats.min),
            number("Max", stats.max),
            number("Mean", stats.mean),
            number("Std", stats.std),
            number("L2 norm", stats.l2),
            {"Zeros", stats.count > 0 ? toQt(formatShare(stats.zeroShare())) : "–", Tone::Text,
             countText(stats.zero, "zero")},
            fault("NaN", stats.nan),
            fault("Inf", stats.inf)};
}

} // namespace

TensorView::TensorView(Document& document)
    : m_document(document), m_title(new ElidedLabel), m_subtitle(new ElidedLabel(Tone::Muted, Qt::ElideRight)),
      m_metrics(new MetricStrip), m_finding(new Banner), m_tabs(new TabTable<ShownTensor, TensorView>)
{
    m_tabs->fill(*this, tensorTabs());
    m_metrics->setObjectName("tensorMetrics");
    QVBoxLayout* layout = column(this);
    layout->addLayout(titleBlock(m_title, m_subtitle));
    layout->addLayout(row({m_metrics}, {16, 4, 16, 8}));
    layout->addWidget(m_finding);
    layout->addWidget(m_tabs, 1);

    connect(&document, &Document::findingsChanged, this, &TensorView::showFindings);
}

void TensorView::fill(const Shape& start, const Shape& sizes, const QString& typed)
{
    m_document.apply({edits::fill(m_snapshot->keyOf(m_position), start, sizes, typed.trimmed().toStdString())});
}

void TensorView::setTensor(SnapshotPtr snapshot, std::uint32_t position)
{
    if (snapshot == m_snapshot && position == m_position) {
        return;
    }
    m_snapshot = std::move(snapshot);
    m_position = position;
    m_title->setText(oneLine(m_snapshot->keyOf(position)));
    m_subtitle->setText(subtitleOf(*m_snapshot, position));
    std::vector<Series> series;
    if (const std::optional<Values> values = service::valuesOf(tensor())) {
        series.push_back({oneLine(tensor().key), *values});
    }
    measure(series);
    m_tabs->setSubject({m_snapshot, position, series});
    showFindings();
}

void TensorView::showElement(std::uint64_t element)
{
    if (const std::optional<Values> values = service::valuesOf(tensor()); values && element < values->elements()) {
        emit elementWanted(element);
    }
}

void TensorView::measure(const std::vector<Series>& series)
{
    m_measuring = {};
    const std::optional<Stats> known = service::knownStatistics(*m_document.stats(), tensor());
    if (known || series.empty()) {
        showStats(known);
        return;
    }
    m_measuring = Task(
        Priority::Interactive,
        [one = series.front(), cache = m_document.stats()](const Job& job) {
            return service::statistics(one.values, *cache, job);
        },
        [this](const Stats& stats) { showStats(stats); },
        [this](const Error& error) {
            showStats(std::nullopt);
            m_finding->sayError(error);
            m_finding->addButton("Try again", [this] { setTensor(std::exchange(m_snapshot, nullptr), m_position); });
        });
    showStats(std::nullopt);
}

void TensorView::showStats(const std::optional<Stats>& stats)
{
    std::vector<ShownMetric> metrics = metricsOf(stats.value_or(Stats{}));
    if (!stats) {
        for (ShownMetric& metric : metrics) {
            metric = {metric.label, m_measuring.isRunning() ? "…" : "–", Tone::Muted};
        }
    }
    m_metrics->setMetrics(std::move(metrics));
}

void TensorView::showFindings()
{
    if (m_snapshot != m_document.snapshot()) {
        return; // The tree is being built again, and will select the tensor anew.
    }
    const Findings& findings = *m_document.findings();
    const auto found = findings.byTensor.find(m_position);
    if (const Error* problem = service::problemOf(tensor())) {
        m_finding->sayError(*problem);
        return;
    }
    if (found == findings.byTensor.end()) {
        m_finding->hide();
        return;
    }
    const Finding& finding = findings.audit.findings[found->second.front()];
    const QString others =
        found->second.size() > 1 ? QString(" Findings lists %1 more.").arg(found->second.size() - 1) : "";
    m_finding->say(toneOf(finding.severity), oneLine(finding.message + " " + finding.remedy) + others);
    m_finding->setToolTip(plainToolTip(oneLine(finding.why)));
    if (finding.element && finding.keys.front() == tensor().key) {
        m_finding->addButton("Show", [this, element = *finding.element] {
            showElement(element);
            m_tabs->currentWidget()->setFocus();
        });
    }
    if (const auto repair = repairFor(finding, *m_snapshot->checkpoint)) {
        m_finding->addButton("Repair", [this, edit = *repair] { m_document.apply({edit}); })
            ->setToolTip(plainToolTip(oneLine(describe(*repair))));
    }
}

} // namespace wscope::ui
