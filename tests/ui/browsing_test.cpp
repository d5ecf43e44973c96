#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/base/theme.h"
#include "ui/checkpoint/overview/tensor_table_model.h"
#include "ui/document/document.h"
#include "ui/plots/grid_map.h"
#include "ui/widgets/focus.h"

#include <QtTest>
#include <QtWidgets>
#include <filesystem>

namespace wscope::ui::test {
namespace {

class BrowsingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theWelcomePageOpensTheSampleAndSaysItsFaultsArePlanted()
    {
        Driver driver;
        driver.press("Open the Sample Run");
        settle();
        QCOMPARE(driver.title(), "step-400");
        QVERIFY(driver.banners().contains("planted"));
        QVERIFY(driver.checkpointPage().status().contains("2 ranks"));
    }

    void eachPlantedFaultIsTwoClicksAway_data()
    {
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("element");
        QTest::newRow("NaN") << "model.model.layers.2.mlp.down_proj.weight" << "[19, 41] = NaN";
        QTest::newRow("negative") << "optimizer.state.model.layers.0.self_attn.q_proj.weight.exp_avg_sq"
                                  << "[23, 12] = -";
        QTest::newRow("spike") << "model.model.layers.3.mlp.up_proj.weight" << "[21, 9] = 4096";
        QTest::newRow("zeros") << "model.model.layers.1.self_attn.o_proj.weight" << "";
    }

    void eachPlantedFaultIsTwoClicksAway()
    {
        QFETCH(QString, key);
        QFETCH(QString, element);
        Driver driver;
        driver.press("Open the Sample Run");
        settle();
        driver.clickRow("Findings", key);
        QCOMPARE(driver.title(), key);
        if (element.isEmpty()) {
            QCOMPARE(driver.metric("tensorMetrics", "Zeros"), "100%");
        } else {
            QTRY_VERIFY(driver.get<QLabel>("currentValue").text().startsWith(element));
        }
    }

    void clickingATensorShowsItsMetrics()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"),
                         {{"layer.w", {2, 3}, {-2, 0, 0, 1, 6, NAN}}, {"layer.b", {1}, {1}}});
        driver.open(driver.scratch("a.safetensors"));
        driver.clickRow("Keys", "w");
        QCOMPARE(driver.title(), "layer.w");
        QCOMPARE(driver.metric("tensorMetrics", "Min"), "−2");
        QCOMPARE(driver.metric("tensorMetrics", "Mean"), "1");
        QCOMPARE(driver.metric("tensorMetrics", "NaN"), "1");
        QTest::keyClick(&driver.get<QTreeView>("Keys"), Qt::Key_Up);
        QCOMPARE(driver.title(), "layer.b");
    }

    void theFilterNarrowsTreeAndTableAndExplainsABadTerm()
    {
        Driver driver;
        driver.openSample();
        driver.clickTab("Tensors");
        driver.type("Filter", "has:nan");
        QCOMPARE(driver.get<QTableView>("Tensors").model()->rowCount(), 1);
        QVERIFY(driver.rowOf("Keys", "layers.2.mlp.down_proj.weight").isValid());
        QCOMPARE(driver.rowOf("Keys", "All that match").row(), 0);
        driver.type("Filter", "size>lots");
        QVERIFY(driver.banners().contains("size>lots"));
    }

    void theTableSortsByAMetricAndSavesAsCsv()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"),
                         {{"=small", {1}, {0.25}}, {"big", {1}, {9}}, {"mid", {1}, {3}}});
        driver.open(driver.scratch("a.safetensors"));
        driver.clickTab("Tensors");
        auto& table = driver.get<QTableView>("Tensors");
        const QAbstractItemModelTester tester(table.model());
        table.horizontalHeader()->setSortIndicator(TensorTableModel::Max, Qt::DescendingOrder);
        settle();
        QCOMPARE(table.model()->index(0, 0).data(), "big");
        driver.answerNext(driver.scratch("table.csv").c_str());
        driver.trigger("Save Table as CSV");
        const QList<QByteArray> lines = contentOf(driver.scratch("table.csv")).split('\n');
        QVERIFY(lines[1].startsWith("big,float32,"));
        QVERIFY2(lines[3].contains("'=small") && lines[3].contains(",0.25,"), lines[3]);
    }

    void aCellOfTheLayerMapLeadsToItsTensor()
    {
        Driver driver;
        driver.openSample();
        auto& map = driver.get<GridMap>();
        const auto role = static_cast<int>(map.grid().columns.indexOf("mlp.down_proj"));
        QVERIFY(std::isnan(map.grid().at(2, role).value.value()));
        QTest::mouseClick(&map, Qt::LeftButton, {}, map.rectOf(2, role).center().toPoint());
        QCOMPARE(driver.title(), "model.model.layers.2.mlp.down_proj.weight");
    }

    void aSavedLayerMapShowsNoFocus()
    {
        Driver driver;
        driver.openSample();
        auto& map = driver.get<GridMap>();
        const QByteArray plain = map.contentFor("map.png");
        focusVisibly(map);
        QVERIFY(map.hasFocus() && map.contentFor("map.png") == plain);
    }

    void aKeyOutOfSightIsBroughtToTheMiddleOfTheTree()
    {
        Driver driver;
        driver.openSample();
        driver.select("optimizer.state.model.layers.0.self_attn.k_proj.weight.step");
        driver.select("model.lm_head.weight");
        driver.select("optimizer.state.model.layers.0.mlp.down_proj.weight.step");
        const auto& tree = driver.get<QTreeView>("Keys");
        QVERIFY(tree.visualRect(tree.currentIndex()).bottom() < tree.viewport()->height() * 3 / 4);
    }

    void foldedLayersShareARow()
    {
        Driver driver;
        driver.openSample();
        driver.trigger("Fold or Unfold Layers");
        driver.type("Filter", "k_proj -optimizer");
        driver.clickRow("Keys", "k_proj.weight ×4");
        QCOMPARE(driver.get<QTableView>("Tensors").model()->rowCount(), 4);
    }

    void aBrokenFileIsExplainedInPlace()
    {
        Driver driver;
        QFile pointer(driver.scratch("model.safetensors").c_str());
        QVERIFY(pointer.open(QIODevice::WriteOnly));
        pointer.write("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1000\n");
        pointer.close();
        driver.open(driver.scratch("model.safetensors"));
        QVERIFY2(driver.banners().contains("Git LFS"), qPrintable(driver.banners()));
        QVERIFY(QApplication::activeModalWidget() == nullptr);
    }

    void aTensorOfAMissingShardClaimsNoShapeOrSize()
    {
        Driver driver;
        driver.open("tests/fixtures/corpus/bad-missing-shard/model");
        for (int column = 1; column < 4; ++column) {
            QCOMPARE(driver.rowOf("Keys", "lm_head.weight").siblingAtColumn(column).data(), "?");
            QCOMPARE(driver.rowOf("Keys", "1").siblingAtColumn(column).data(), "?");
        }
    }

    void markupInAKeyStaysText()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"), {{"<b>bold</b>", {1}, {NAN}}});
        driver.open(driver.scratch("a.safetensors"));
        QVERIFY(driver.rowOf("Keys", "bold").data(Qt::ToolTipRole).toString().contains("&lt;b&gt;bold"));
        driver.clickRow("Keys", "bold");
        QCOMPARE(driver.title(), "<b>bold</b>");
        for (const QLabel* label : driver.window().findChildren<QLabel*>()) {
            QVERIFY(!label->text().contains("<b>") || label->textFormat() == Qt::PlainText);
        }
    }

    void aChangedSourceIsNoticedAndReloaded()
    {
        Driver driver;
        const std::string path = driver.scratch("a.safetensors");
        writeSafetensors(path, {{"w", {1}, {1}}});
        driver.open(path);
        driver.select("w");
        writeSafetensors(path + ".new", {{"w", {2}, {5, 7}}});
        std::filesystem::rename(path + ".new", path);
        driver.press("Reload");
        settle();
        QCOMPARE(driver.metric("tensorMetrics", "Max"), "7");
        QCOMPARE(driver.banners(), "");
    }

    void aRemoteCheckpointIsScannedOnlyAfterSayingWhatThatCosts()
    {
        Driver driver;
        // The bytes are in memory; only the location says that they are remote.
        const SourcePtr zeros = denseSource(DType::Float32, {500}, bytesInMemory("bytes", std::string(2000, '\0')));
        auto* page = new CheckpointPage(service::snapshotOf(
            {.location = "http://127.0.0.1/model.safetensors", .tensors = {makeTensor("w", zeros)}}, {}));
        driver.workspace().add(page);
        settle();
        QVERIFY(driver.banners().contains("downloads 2.00 kB"));
        QVERIFY(!page->document()->stats()->find(zeros));
        driver.press("Download and scan");
        settle();
        QCOMPARE(page->document()->stats()->find(zeros).value().zero, 500U);
    }

    void theReportAndTheCommandAreForWhatIsOpen()
    {
        Driver driver;
        driver.openSample();
        driver.answerNext(driver.scratch("report.html").c_str());
        driver.trigger("Save HTML Report");
        QVERIFY(contentOf(driver.scratch("report.html")).contains("layers.2.mlp.down_proj.weight"));
        driver.select("model.lm_head.weight");
        driver.trigger("Copy wscope Command");
        QCOMPARE(QGuiApplication::clipboard()->text().toStdString(),
                 "wscope stats " + sampleStep(400) + " --keys=model.lm_head.weight");
    }

    void everyCheckpointOfTheCorpusShowsInEveryView()
    {
        Driver driver;
        int shown = 0;
        for (const QFileInfo& folder : QDir("tests/fixtures/corpus").entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
            const QJsonDocument expected =
                QJsonDocument::fromJson(contentOf(folder.filePath().toStdString() + "/expected.json"));
            driver.open(QDir(folder.absoluteFilePath()).filePath(expected["open"].toString()).toStdString());
            const Document* document = driver.workspace().currentPage()->document();
            QVERIFY2(document != nullptr || !driver.banners().isEmpty(), qPrintable(folder.fileName()));
            if (document != nullptr && !document->snapshot()->checkpoint->tensors.empty()) {
                visitTabs(driver);
                driver.select(document->snapshot()->checkpoint->tensors.back().key);
                visitTabs(driver);
                ++shown;
            }
            driver.trigger("Close Tab");
        }
        QVERIFY(shown > 60);
    }

    void theThemeChangesAtOnceAndRecentFilesAreKept()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.trigger("Dark");
        const QColor dark = driver.get<GridMap>().grab().toImage().pixelColor(0, 0);
        driver.trigger("Light");
        QVERIFY(dark.lightness() < 60 && driver.get<GridMap>().grab().toImage().pixelColor(0, 0).lightness() > 200);
        driver.trigger("Close Tab");
        driver.press("step-100");
        settle();
        QCOMPARE(driver.title(), "step-100");
    }

private:
    static void visitTabs(Driver& driver)
    {
        const auto& tabs = driver.get<QTabWidget>();
        for (int tab = 0; tab < tabs.count(); ++tab) {
            if (tabs.isTabVisible(tab)) {
                driver.clickTab(tabs.tabText(tab));
                driver.window().repaint();
            }
        }
    }
};

const Registered<BrowsingTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "browsing_test.moc"
