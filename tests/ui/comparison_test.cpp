#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/plots/grid_map.h"
#include "ui/plots/heat_map_plot.h"
#include "ui/plots/histogram_plot.h"
#include "ui/plots/line_plot.h"
#include "ui/plots/ridge_plot.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

void compareTwoFiles(Driver& driver)
{
    writeSafetensors(driver.scratch("left.safetensors"),
                     {{"gone", {1}, {9}}, {"moved", {2, 2}, {1, 2, 3, 4}}, {"same", {1}, {1}}});
    writeSafetensors(driver.scratch("right.safetensors"),
                     {{"moved", {2, 2}, {1, 2.25, 3.5, 4}}, {"new", {1}, {9}}, {"same", {1}, {1}}});
    driver.open(driver.scratch("left.safetensors"));
    driver.trigger("Compare With");
    driver.type("Right", driver.scratch("right.safetensors").c_str());
    driver.press("Compare");
    settle();
}

class ComparisonTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void unmatchedKeysComeFirstAndNextVisitsEachDifference()
    {
        Driver driver;
        compareTwoFiles(driver);
        const QAbstractItemModelTester tester(driver.get<QTreeView>("Keys").model());
        QStringList visited;
        for (int step = 0; step < 4; ++step) {
            driver.trigger("Next Difference");
            visited << driver.title() + ": " + driver.metric("pairMetrics", "Status");
        }
        QCOMPARE(visited, QStringList({"gone: only left", "new: only right", "moved: changed", "gone: only left"}));
        driver.trigger("Swap Sides");
        QCOMPARE(driver.metric("pairMetrics", "Status"), "only right");
    }

    void aChipFiltersByStatus()
    {
        Driver driver;
        compareTwoFiles(driver);
        driver.press("1 changed");
        settle();
        QVERIFY(driver.rowOf("Keys", "moved").isValid());
        QVERIFY(!driver.rowOf("Keys", "same").isValid());
        QCOMPARE(driver.title(), "All that match");
    }

    void aPairShowsBothSidesAndJumpsToTheLargestDifference()
    {
        Driver driver;
        compareTwoFiles(driver);
        driver.clickRow("Keys", "moved");
        QCOMPARE(driver.metric("pairMetrics", "Largest difference"), "0.5");
        QCOMPARE(driver.metric("pairMetrics", "Values changed"), "50%");
        QCOMPARE(driver.get<HistogramPlot>().histograms().size(), 2U);
        driver.clickTab("Values");
        driver.press("Largest difference");
        QTRY_VERIFY(driver.get<QLabel>("currentValue").text().startsWith("[1, 0] = 3"));
    }

    void heatMapsZoomTogether()
    {
        Driver driver;
        driver.workspace().compare({sampleStep(100)}, {sampleStep(200)}, {"model.lm_head.weight", "heat-map"});
        settle();
        const QList<HeatMapPlot*> plots = driver.window().findChildren<HeatMapPlot*>();
        QCOMPARE(plots.size(), 3);
        QTest::keyClick(plots[2], Qt::Key_Plus);
        QTRY_VERIFY(plots[0]->image().map.rows < 32);
        QCOMPARE(plots[0]->regionInSight().rows.first, plots[2]->regionInSight().rows.first);
        QCOMPARE(plots[2]->image().at(1, 2), plots[1]->image().at(1, 2) - plots[0]->image().at(1, 2));
    }

    void aPairIsFoundByTheKeyOfEitherSide()
    {
        Driver driver;
        const std::string left = driver.scratch("left.safetensors");
        const std::string right = driver.scratch("right.safetensors");
        writeSafetensors(left, {{"module.a", {1}, {1}}, {"module.b", {1}, {2}}});
        writeSafetensors(right, {{"a", {1}, {1}}, {"b", {1}, {3}}});
        for (const char* key : {"b", "module.b"}) {
            driver.workspace().compare({left}, {right}, {key});
            settle();
            QCOMPARE(driver.metric("pairMetrics", "Status"), "changed");
            driver.trigger("Close Tab");
        }
        driver.workspace().compare({left}, {right}, {"c"});
        settle();
        QVERIFY(driver.banners().contains("There is no key c"));
    }

    void aLargeGroupsCountFitsItsColumn()
    {
        Driver driver;
        for (const auto& [name, changed] : {std::pair("left.safetensors", 0), std::pair("right.safetensors", 816)}) {
            std::vector<Floats> tensors;
            tensors.reserve(1089);
            for (int i = 0; i < 1089; ++i) {
                tensors.push_back({"w" + std::to_string(i), {1}, {i < changed ? 2.0F : 1.0F}});
            }
            writeSafetensors(driver.scratch(name), tensors);
        }
        driver.workspace().compare({driver.scratch("left.safetensors")}, {driver.scratch("right.safetensors")});
        settle();
        QCOMPARE(driver.rowOf("Keys", "Whole comparison").siblingAtColumn(3).data(), "816 differ");
    }

    void theLayerMapStartsOnAStackThatChanged()
    {
        Driver driver;
        for (const auto& [name, last] : {std::pair("left.safetensors", 2.0F), std::pair("right.safetensors", 3.0F)}) {
            writeSafetensors(driver.scratch(name), {{"a.0.w", {2}, {1, 2}},
                                                    {"a.1.w", {2}, {1, 2}},
                                                    {"a.2.w", {2}, {1, 2}},
                                                    {"b.0.w", {2}, {1, 2}},
                                                    {"b.1.w", {2}, {1, last}}});
        }
        driver.workspace().compare({driver.scratch("left.safetensors")}, {driver.scratch("right.safetensors")});
        settle();
        QCOMPARE(driver.get<QComboBox>("Stack of layers").currentText(), "b");
    }

    void aRunExplainsABadFilterInPlace()
    {
        Driver driver;
        driver.open(sampleStep(100) + "/..");
        driver.type("Filter", "size>lots");
        QVERIFY(driver.banners().contains("size>lots"));
        driver.type("Filter", "has:nan");
        QVERIFY(driver.banners().contains("No key matches"));
        QCOMPARE(driver.rowOf("Keys", driver.title()).row(), 0);
    }

    void aRuleAndAToleranceCloseTheGap()
    {
        Driver driver;
        compareTwoFiles(driver);
        driver.trigger("Matching and Tolerance");
        driver.type("Rename left keys", "gone=>new");
        QCOMPARE(driver.rowOf("Preview", "gone").siblingAtColumn(1).data(), "new");
        driver.type("Absolute tolerance", "0.5");
        driver.press("Compare again");
        settle();
        QVERIFY(driver.find<QToolButton>("2 identical") != nullptr);
        QVERIFY(driver.find<QToolButton>("1 close") != nullptr);
    }

    void aRunNamesTheStepThatWentBadAndComparesTwoSteps()
    {
        Driver driver;
        driver.open(sampleStep(100) + "/..");
        QVERIFY(driver.find<QPushButton>("Open step-400") != nullptr);
        QCOMPARE(driver.rowOf("Checkpoints", "step-300").siblingAtColumn(2).data(), "no errors");
        const std::vector<LinePlot::Point> peaks = driver.get<LinePlot>("Largest magnitude").lines().front().points;
        QCOMPARE(peaks.size(), 4U);
        QCOMPARE(peaks[3].value.value(), 4096.0);
        driver.clickTab("Histograms");
        QVERIFY(QString::fromStdString(driver.get<RidgePlot>().csv()).contains("step-400"));
        driver.clickTab("Layers by steps");
        QVERIFY(std::isnan(driver.get<GridMap>().grid().at(2, 3).value.value()));
        driver.clickRow("Checkpoints", "step-100");
        driver.clickRow("Checkpoints", "step-300", Qt::ControlModifier);
        driver.press("Compare these two");
        settle();
        QCOMPARE(driver.workspace().currentPage()->title(), "step-100 ↔ step-300");
    }
};

const Registered<ComparisonTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "comparison_test.moc"
