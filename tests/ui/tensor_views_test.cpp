#include "core/service/snapshot.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/checkpoint/tensor/value_grid.h"
#include "ui/document/document.h"
#include "ui/plots/heat_map_plot.h"
#include "ui/plots/histogram_plot.h"
#include "ui/window/jobs_panel.h"

#include <QtTest>
#include <QtWidgets>
#include <qcustomplot.h>

namespace wscope::ui::test {
namespace {

/// Opens a tensor that holds 0, 1, 2 and so on, with a NaN at one place if asked.
void openRamp(Driver& driver, const Shape& shape, std::optional<std::size_t> nanAt = {})
{
    std::vector<float> values(elementCount(shape));
    std::iota(values.begin(), values.end(), 0.0F);
    if (nanAt) {
        values[*nanAt] = NAN;
    }
    writeSafetensors(driver.scratch("ramp.safetensors"), {{"w", shape, values}});
    driver.open(driver.scratch("ramp.safetensors"));
    driver.select("w");
}

std::uint64_t totalOf(const Histogram& histogram)
{
    return std::accumulate(histogram.counts.begin(), histogram.counts.end(), std::uint64_t{0});
}

/// Zeros from a server that may be down.
class FlakySource final : public TensorSource {
public:
    FlakySource() : TensorSource(DType::Float32, {10}) {}

    void read(ElementRange, std::span<std::byte> bytes) const override
    {
        if (down) {
            throw Error(ErrorKind::Io, "server", "the connection failed");
        }
        std::ranges::fill(bytes, std::byte{});
    }

    std::atomic<bool> down = true;
};

class TensorViewsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theHistogramIsCountedAgainOnZoomAndResets()
    {
        Driver driver;
        openRamp(driver, {100, 100});
        auto& plot = driver.get<HistogramPlot>();
        const Histogram whole = plot.histograms().front();
        QCOMPARE(totalOf(whole), 10'000U);
        QTest::keyClick(&plot, Qt::Key_Plus);
        QTRY_VERIFY(totalOf(plot.histograms().front()) < 7000);
        const Histogram zoomed = plot.histograms().front();
        QVERIFY(zoomed.edges[1] - zoomed.edges[0] < whole.edges[1] - whole.edges[0]);
        QTest::keyClick(&plot, Qt::Key_0);
        QTRY_COMPARE(totalOf(plot.histograms().front()), 10'000U);
    }

    void aPlotSavesAsPngPdfSvgAndCsv()
    {
        Driver driver;
        openRamp(driver, {10});
        for (const auto& [name, start] :
             {std::pair("a.png", "\x89PNG"), std::pair("a.pdf", "%PDF"), std::pair("a.svg", "<?xml"),
              std::pair("a.csv", "series,from,to,count\nw,")}) {
            driver.trigger("Save Plot");
            driver.answerNext(driver.scratch(name).c_str());
            driver.press("Save…");
            settle();
            QVERIFY2(contentOf(driver.scratch(name)).startsWith(start), name);
            QVERIFY(driver.get<QLabel>("status").text().endsWith(name));
        }
        QVERIFY(driver.find<JobsPanel>() == nullptr);
    }

    void aRightClickOnAPlotOpensItsMenu()
    {
        Driver driver;
        openRamp(driver, {10});
        const auto& plot = driver.get<HistogramPlot>();
        driver.answerNext("Copy Image");
        QTest::mouseClick(driver.window().windowHandle(), Qt::RightButton, {},
                          plot.mapTo(&driver.window(), plot.rect().center()));
        QCOMPARE(QGuiApplication::clipboard()->image().size(), plot.size() * 3);
    }

    void aPlotCanBeSavedOnlyWhereThereIsOne()
    {
        Driver driver;
        openRamp(driver, {10});
        driver.clickTab("Values");
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, driver.trigger("Save Plot"));
    }

    void aNarrowAxisHasDistinctLabels()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"),
                         {{"norm", {3}, {0.9F, 1, 1.1F}}, {"steps", {2}, {375272, 375273}}});
        driver.open(driver.scratch("a.safetensors"));
        const auto labels = [&] {
            auto& canvas = driver.get<QCustomPlot>();
            canvas.replot();
            return canvas.xAxis->tickVectorLabels().join(' ');
        };
        driver.select("steps");
        QVERIFY2(labels().contains("375272."), qPrintable(labels()));
        driver.select("norm");
        driver.press("Log magnitude");
        settle();
        QVERIFY2(labels().contains("1.05"), qPrintable(labels()));
    }

    void theReadOutFollowsAZoom()
    {
        Driver driver;
        openRamp(driver, {100, 100});
        auto& plot = driver.get<HistogramPlot>();
        const QPoint point(plot.width() / 3, plot.height() / 2);
        QTest::mouseMove(driver.window().windowHandle(), plot.mapTo(&driver.window(), point));
        const QString before = driver.get<QLabel>("readOut").text();
        QTest::keyClick(&plot, Qt::Key_Plus);
        QVERIFY(plot.readOutAt(point) != before);
        QTRY_COMPARE(driver.get<QLabel>("readOut").text(), plot.readOutAt(point));
    }

    void theHeatMapSaysWhichNormItShows()
    {
        HeatMapPlot plot(HeatMapPlot::Place::Alone);
        plot.resize(600, 400);
        plot.show();
        const auto readOut = [&](std::uint64_t columnsInView) {
            plot.setMatrix(4, 4, {}, {});
            const HeatMap map{.region = {{0, 4}, {0, columnsInView}},
                              .blockRows = 4,
                              .blockColumns = columnsInView,
                              .rows = 1,
                              .columns = 1,
                              .pixels = {1},
                              .rowNorms = {2},
                              .columnNorms = {3}};
            plot.setImage(colourIn(map, {}));
            plot.grab();
            return plot.readOutAt({150, 200});
        };
        QCOMPARE(readOut(4), "1\nrows 0–3, largest norm 2\ncolumns 0–3, largest norm 3");
        QVERIFY(readOut(3).contains("largest norm 2 in view"));
    }

    void aTensorThatCouldNotBeReadIsTriedAgain()
    {
        Driver driver;
        const auto source = std::make_shared<FlakySource>();
        driver.workspace().add(new CheckpointPage(service::snapshotOf(
            {.location = "http://127.0.0.1/model.safetensors", .tensors = {makeTensor("w", source)}}, {})));
        driver.select("w");
        QVERIFY(driver.banners().contains("connection failed"));
        QCOMPARE(driver.metric("tensorMetrics", "Zeros"), "–");
        source->down = false;
        driver.press("Try again");
        settle();
        QVERIFY(!driver.banners().contains("connection failed"));
        QCOMPARE(driver.metric("tensorMetrics", "Zeros"), "100%");
    }

    void selectedTensorsAreOverlaid()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"), {{"one", {2}, {1, 2}}, {"two", {3}, {3, 4, 5}}});
        driver.open(driver.scratch("a.safetensors"));
        driver.clickRow("Keys", "one");
        driver.clickRow("Keys", "two", Qt::ControlModifier);
        const std::vector<Histogram>& shown = driver.get<HistogramPlot>().histograms();
        QCOMPARE(shown.size(), 2U);
        QVERIFY(shown[0].edges == shown[1].edges);
        QCOMPARE(totalOf(shown[1]), 3U);
    }

    void aLoneNaNShowsInTheHeatMapWhichZoomsToSingleValues()
    {
        Driver driver;
        openRamp(driver, {1500, 1500}, 1500 * 700 + 901);
        driver.clickTab("Heat map");
        auto& plot = driver.get<HeatMapPlot>();
        QVERIFY(plot.image().map.blockRows > 1);
        QCOMPARE(plot.image().rareFaults.size(), 1U);
        const QImage screen = plot.grab().toImage().convertToFormat(QImage::Format_RGB32);
        const std::span pixels(reinterpret_cast<const QRgb*>(screen.bits()), screen.sizeInBytes() / sizeof(QRgb));
        QVERIFY(std::ranges::count(pixels, nanColour) > 0);
        for (int step = 0; step < 10; ++step) {
            QTest::keyClick(&plot, Qt::Key_Plus);
        }
        QTRY_COMPARE(plot.image().map.blockRows * plot.image().map.blockColumns, 1U);
        const Region region = plot.image().map.region;
        QCOMPARE(plot.image().at(0, 0), static_cast<double>(region.rows.first * 1500 + region.columns.first));
    }

    void theValuesGoToAnIndexFindANaNAndCopy()
    {
        Driver driver;
        openRamp(driver, {3, 200, 50}, 10'000 + 150 * 50 + 7);
        driver.clickTab("Values");
        const auto& current = driver.get<QLabel>("currentValue");
        driver.type("Go to index", "[2, 100, -2]");
        QTest::keyClick(&driver.get<QLineEdit>("Go to index"), Qt::Key_Return);
        QTRY_VERIFY(current.text().startsWith("[2, 100, 48] = 25048"));
        QTest::keyClick(&driver.get<ValueGrid>(), Qt::Key_Right, Qt::ShiftModifier);
        QTest::keyClick(&driver.get<ValueGrid>(), Qt::Key_C, Qt::ControlModifier);
        QTRY_COMPARE(QGuiApplication::clipboard()->text().remove(".0"), "25048\t25049");
        driver.trigger("Next NaN");
        QTRY_VERIFY(current.text().startsWith("[1, 150, 7] = NaN"));
        driver.type("Go to index", "3, 0, 0");
        QTest::keyClick(&driver.get<QLineEdit>("Go to index"), Qt::Key_Return);
        QVERIFY(driver.banners().contains("3 × 200 × 50"));
    }

    void theGridReachesRowsBeyondThirtyTwoBits()
    {
        constexpr std::uint64_t rows = 5'000'000'000;
        ValueGrid grid;
        grid.resize(400, 300);
        grid.show();
        grid.setSize(rows, 1);
        grid.verticalScrollBar()->setValue(grid.verticalScrollBar()->maximum());
        QCOMPARE(grid.regionInSight().rows.end(), rows);
        grid.goTo({rows - 123, 0});
        QTest::keyClick(&grid, Qt::Key_Up);
        QCOMPARE(grid.current().row, rows - 124);
    }

    void aParameterShowsItsOptimizerStateAndItsShards()
    {
        Driver driver;
        driver.open(sampleStep(200));
        driver.select("model.model.layers.0.mlp.up_proj.weight");
        driver.clickTab("Storage");
        const QAbstractItemModel* pieces = driver.get<QTableView>("Pieces").model();
        QCOMPARE(pieces->rowCount(), 2);
        QCOMPARE(pieces->index(1, 1).data(), "__1_0.distcp");
        QCOMPARE(pieces->index(1, 2).data(), "[28:56, :]");
        driver.clickTab("Optimizer");
        QCOMPARE(driver.metric("optimizerMetrics", "Step"), "200");
        QCOMPARE(driver.metric("optimizerMetrics", "Learning rate"), "0.003");
        QVERIFY(!driver.metric("optimizerMetrics", "Update ÷ weight").isEmpty());
        driver.press("exp_avg_sq");
        QCOMPARE(driver.title(), "optimizer.state.model.layers.0.mlp.up_proj.weight.exp_avg_sq");
    }
};

const Registered<TensorViewsTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "tensor_views_test.moc"
