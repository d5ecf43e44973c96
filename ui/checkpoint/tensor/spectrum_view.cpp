#include "ui/checkpoint/tensor/spectrum_view.h"

#include "ui/base/text.h"
#include "ui/plots/line_plot.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/metric_strip.h"

#include <QBoxLayout>
#include <QCheckBox>

namespace wscope::ui {

SpectrumView::SpectrumView(std::string subject)
    : m_subject(std::move(subject)), m_verdict(paragraph()), m_metrics(new MetricStrip),
      m_all(new QCheckBox("All values")), m_logarithmic(new QCheckBox("Log scale")),
      m_plot(new LinePlot("Singular value"))
{
    m_verdict->setObjectName("rankVerdict");
    m_metrics->setObjectName("spectrumMetrics");
    m_all->setToolTip("Find every singular value, which takes longer and needs more memory");
    QHBoxLayout* controls = row({}, {16, 4, 16, 0});
    controls->setSpacing(14);
    controls->addWidget(m_metrics, 1);
    controls->addWidget(m_all);
    controls->addWidget(m_logarithmic);
    body().addLayout(row({m_verdict}, {16, 10, 16, 0}));
    body().addLayout(controls);
    body().addWidget(m_plot, 1);
    connect(m_all, &QCheckBox::toggled, this, &SpectrumView::invalidate);
    connect(m_logarithmic, &QCheckBox::toggled, this,
            [this](bool on) { m_plot->setScale(on ? LinePlot::Scale::Logarithmic : LinePlot::Scale::Linear); });
    m_logarithmic->setChecked(true);
}

void SpectrumView::setSeries(std::vector<Series> series, const QString& key)
{
    m_series = std::move(series);
    std::erase_if(m_series, [](const Series& one) { return !hasSpectrum(one.values.shape()); });
    m_all->setVisible(!m_series.empty() &&
                      quickRequestFor(m_series.front().values.shape()).top != SpectrumRequest::all);
    m_plot->setFileStem(key + "-spectrum");
    m_plot->setFigureName("Singular values of " + key);
    invalidate();
}

void SpectrumView::refresh()
{
    if (m_series.empty()) {
        clearContent();
        return;
    }
    const SpectrumRequest request =
        m_all->isChecked() ? SpectrumRequest{SpectrumRequest::all} : quickRequestFor(m_series.front().values.shape());
    load(
        "Finding singular values",
        [series = m_series, request](const Job& job) {
            std::vector<Spectrum> spectra;
            std::ranges::transform(series, std::back_inserter(spectra),
                                   [&](const Series& one) { return service::spectrum(one.values, request, job); });
            return spectra;
        },
        [this](const std::vector<Spectrum>& spectra) { showSpectra(spectra); });
}

void SpectrumView::clearContent()
{
    m_verdict->clear();
    m_metrics->setMetrics({});
    m_plot->setLines({}, {});
}

void SpectrumView::showSpectra(const std::vector<Spectrum>& spectra)
{
    const Spectrum& last = spectra.back();
    const std::optional<std::size_t> rank = last.rank90();
    m_verdict->setText(toQt(rankSentence(last, m_subject)));
    m_metrics->setMetrics({{"Rank for 90%", rank ? integerText(*rank) : "over " + integerText(last.values.size()),
                            Tone::Text, "How many singular values hold 90% of the sum of squares"},
                           {"Stable rank", last.stableRank() ? numberText(*last.stableRank()) : "–", Tone::Text,
                            "The sum of squares over the largest singular value squared"},
                           {"Largest", numberText(last.values.front())}});
    std::vector<LinePlot::Line> lines;
    for (const Spectrum& spectrum : spectra) {
        LinePlot::Line& line = lines.emplace_back(LinePlot::Line{m_series[lines.size()].name});
        for (const double value : spectrum.values) {
            line.points.push_back({.step = static_cast<double>(line.points.size() + 1), .value = value});
        }
    }
    m_plot->setLines(std::move(lines), "rank");
}

} // namespace wscope::ui
