#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/base/theme.h"
#include "ui/plots/grid_map.h"
#include "ui/plots/line_plot.h"

#include <QtTest>
#include <QtWidgets>

#include <filesystem>
#include <fstream>

namespace wscope::ui::test {
namespace {

/// Two layers of two heads, all `value`, except that the second head of layer 1 is `head`.
std::string writeModel(const std::string& folder, float value, float head)
{
    std::filesystem::create_directories(folder);
    std::vector<float> odd(32, value);
    odd.resize(64, head);
    writeSafetensors(folder + "/model.safetensors",
                     {{"layers.0.self_attn.q_proj.weight", {8, 8}, std::vector(64, value)},
                      {"layers.1.self_attn.q_proj.weight", {8, 8}, odd}});
    std::ofstream(folder + "/config.json") << R"({"hidden_size": 8, "num_attention_heads": 2})";
    return folder;
}

/// Layer 1 jumps at step 30, and a final model lies beside the checkpoints.
std::string writeRun(const std::string& folder)
{
    writeModel(folder + "/checkpoint-10", 1, 1);
    writeModel(folder + "/checkpoint-20", 1.01F, 1.01F);
    std::ofstream(writeModel(folder + "/checkpoint-30", 1.02F, 9) + "/trainer_state.json")
        << R"({"log_history": [{"step": 10, "loss": 2}, {"step": 30, "loss": 7}]})";
    return writeModel(folder, 1.02F, 9);
}

class ChangesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aComparisonRanksHeadsAndGivesTheRankOfTheChange()
    {
        Driver driver;
        driver.workspace().compare({.location = writeModel(driver.scratch("base"), 1, 1)},
                                   {.location = writeModel(driver.scratch("tuned"), 1, 1.5F)}, {});
        settle();
        QVERIFY(driver.get<QLabel>("conclusions").text().contains("head 1 of layers.1.self_attn.q_proj"));
        driver.choose("Columns", "Heads of q_proj");
        QCOMPARE(driver.get<GridMap>().grid().at(1, 1).value.value(), 0.5);
        driver.choose("Metric", "Stable rank");
        QVERIFY(std::abs(driver.get<GridMap>().grid().at(1, 0).value.value() - 1) < 1e-6);
        driver.clickTab("By depth");
        QCOMPARE(driver.get<LinePlot>().lines().front().points.front().value.value(), 0.0);
        driver.clickTab("Tensors");
        QCOMPARE(driver.rowOf("Changes", "layers.1.self_attn.q_proj.weight").row(), 0);
        driver.clickTab("Parts");
        QCOMPARE(driver.rowOf("Most changed heads", "head 1").siblingAtColumn(3).data(), "0.5");
        driver.workspace().currentPage()->land({"layers.1.self_attn.q_proj.weight", "parts"});
        settle();
        QCOMPARE(driver.rowOf("Parts", "head 1").row(), 0);
        driver.get<QTableView>("Parts").horizontalHeader()->setSortIndicator(2, Qt::AscendingOrder);
        settle();
        QCOMPARE(driver.rowOf("Parts", "head 1").row(), 1);
        driver.clickTab("Spectrum");
        QCOMPARE(driver.metric("spectrumMetrics", "Rank for 90%"), "1");
        QCOMPARE(driver.get<LinePlot>().lines().size(), 3U);
    }

    void aFinishedRunOpensAsARunAndNamesItsEvent()
    {
        Driver driver;
        driver.open(writeRun(driver.scratch("run")));
        driver.press("Open as a run");
        settle();
        QVERIFY(driver.banners().contains("Between steps 20 and 30 layers.1.self_attn.q_proj.weight grew"));
        driver.press("Add a run…");
        driver.type("Run", writeRun(driver.scratch("other")).c_str());
        driver.press("Add");
        settle();
        auto& loss = driver.get<LinePlot>("Loss");
        QCOMPARE(loss.lines().size(), 2U);
        QCOMPARE(loss.figureTitle(), "loss: run and other");
        QTest::mouseMove(driver.window().windowHandle(), loss.mapTo(&driver.window(), loss.rect().center()));
        QTRY_VERIFY(driver.get<LinePlot>("Relative change").cursorStep().has_value());
        driver.press("Compare 20 with 30");
        settle();
        QCOMPARE(driver.workspace().currentPage()->title(), "checkpoint-20 ↔ checkpoint-30");
    }

    void aFigureIsWhiteInTheDarkAndNamesItsModelAndScale()
    {
        Driver driver;
        applyTheme(ThemeChoice::Dark);
        const auto restore = qScopeGuard([] { applyTheme(ThemeChoice::Light); });
        driver.open(writeModel(driver.scratch("tuned"), 1, 2));
        auto& map = driver.get<GridMap>();
        const QSize before = map.size();
        const QImage image = map.imageOf({{600, 400}, "Title"});
        QCOMPARE(image.pixelColor(image.width() - 40, image.height() * 4 / 5), QColor(Qt::white));
        QCOMPARE(map.size(), before);
        const QByteArray svg = map.contentFor("map.svg");
        QVERIFY(svg.contains("tuned") && svg.contains("logarithmic"));
    }
};

const Registered<ChangesTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "changes_test.moc"
