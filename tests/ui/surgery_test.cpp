#include "core/edit/edits.h"
#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/io/platform/output.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/document/document.h"
#include "ui/export/export_job.h"
#include "ui/widgets/tables/cell_delegate.h"

namespace wscope::ui::test {
namespace {

/// Four layers, each filled with its number, and a vocabulary of two.
std::string writeModel(const Driver& driver, const QString& name, float offset = 0)
{
    const std::string folder = driver.scratch(name);
    QDir().mkpath(folder.c_str());
    std::vector<Floats> tensors{{"model.embed_tokens.weight", {2, 1}, {1, 3}}, {"model.norm.weight", {2}, {1, 1}}};
    for (int layer = 0; layer < 4; ++layer) {
        tensors.push_back({"model.layers." + std::to_string(layer) + ".fc.weight",
                           {2, 2},
                           std::vector<float>(4, static_cast<float>(layer) + offset)});
    }
    writeSafetensors(folder + "/model.safetensors", tensors);
    writeFileAtomically(folder + "/config.json", R"({"model_type": "toy", "num_hidden_layers": 4, "vocab_size": 2})");
    return folder;
}

QString outcomeIn(const Driver& driver)
{
    return driver.get<QLabel>("outcome").text();
}

class SurgeryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aModelLosesLayersGainsTokensTakesAnAdapterAndKeepsItsHistory()
    {
        Driver driver;
        const std::string adapter = driver.scratch("lora.safetensors");
        writeSafetensors(adapter, {{"model.layers.1.fc.lora_A.weight", {1, 2}, {9, 9}},
                                   {"model.layers.1.fc.lora_B.weight", {2, 1}, {9, 9}},
                                   {"model.layers.3.fc.lora_A.weight", {1, 2}, {1, 2}},
                                   {"model.layers.3.fc.lora_B.weight", {2, 1}, {3, 4}}});
        driver.open(writeModel(driver, "model"));
        driver.trigger("Keep Layers");
        driver.type("Layers", "1-2");
        driver.choose("Action", "Remove");
        QCOMPARE(outcomeIn(driver), "4 layers now, and 2 afterwards. Removed: 1-2.");
        driver.press("Apply");
        settle();
        driver.trigger("Resize Vocabulary");
        driver.type("Tokens", "+1");
        driver.press("Resize");
        settle();
        driver.trigger("Merge Adapter");
        driver.type("Adapter", adapter.c_str());
        driver.type("Scale", "2");
        QTRY_COMPARE(outcomeIn(driver), "1 tensor would change. Not in this checkpoint: 1 more tensor.");
        driver.press("Merge");
        QTRY_VERIFY(driver.banners().contains("which this checkpoint lacks"));
        driver.press("Skip the modules");
        driver.press("Merge");
        settle();
        driver.answerNext(driver.scratch("saved").c_str());
        driver.trigger("Save As");

        const Checkpoint saved = openCheckpoint(driver.scratch("saved"));
        QCOMPARE(valuesOf(saved, "model.layers.1.fc.weight"), (std::vector<double>{9, 15, 11, 19}));
        QCOMPARE(valuesOf(saved, "model.embed_tokens.weight"), (std::vector<double>{1, 3, 2}));
        QCOMPARE(saved.findValue("config.num_hidden_layers")->value, Value(2));
        QCOMPARE(saved.findValue("config.vocab_size")->value, Value(3));
        driver.trigger("History");
        QVERIFY(driver.rowOf("Saved edits", "Keep layers 0, 3").isValid());
        driver.answerNext(driver.scratch("steps.json").c_str());
        driver.trigger("Save History as Recipe");
        QCOMPARE(loadRecipe(driver.scratch("steps.json")).size(), 3U);
    }

    void expertsAreKeptWithTheirRowsOfTheRouter()
    {
        Driver driver;
        writeSafetensors(driver.scratch("moe.safetensors"),
                         {{"mlp.experts.up_proj", {3, 1, 1}, {1, 2, 3}}, {"mlp.gate.weight", {3, 1}, {4, 5, 6}}});
        driver.open(driver.scratch("moe.safetensors"));
        driver.trigger("Keep Experts");
        driver.type("Experts", "2, 0");
        driver.press("Apply");
        settle();
        const Checkpoint& shown = *driver.checkpointPage().document()->snapshot()->checkpoint;
        QCOMPARE(valuesOf(shown, "mlp.experts.up_proj"), (std::vector<double>{3, 1}));
        QCOMPARE(valuesOf(shown, "mlp.gate.weight"), (std::vector<double>{6, 4}));
    }

    void whatWouldNotLoadIsRepairedBeforeAnExportOrASave()
    {
        Driver driver;
        driver.open(writeModel(driver, "model"));
        Document& document = *driver.checkpointPage().document();
        document.apply({edits::remove({"model.layers.1"})});
        settle();
        driver.trigger("Export");
        QTRY_VERIFY(driver.banners().contains("would not load"));
        driver.press("Repair");
        QTRY_VERIFY(driver.get<QLabel>("headline").text().startsWith("A folder for from_pretrained"));
        driver.press("Cancel");
        document.apply({edits::pad("model.embed_tokens.weight", 0, 5)});
        settle();
        driver.answerNext("Repair and save");
        driver.answerNext(driver.scratch("saved").c_str());
        driver.trigger("Save As");
        QTRY_COMPARE(document.location(), driver.scratch("saved"));
        QCOMPARE(document.original()->findValue("config.vocab_size")->value, Value(5));
        QCOMPARE(document.original()->findValue("config.num_hidden_layers")->value, Value(3));
    }

    void aRunsCheckpointsAreAveragedBesideIt()
    {
        Driver driver;
        writeModel(driver, "run/checkpoint-1");
        writeModel(driver, "run/checkpoint-2", 1);
        driver.open(driver.scratch("run"));
        driver.clickRow("Checkpoints", "checkpoint-1", Qt::ControlModifier);
        driver.press("Average");
        driver.type("Weight 2", "3");
        driver.press("Merge");
        settle();
        const Checkpoint mean = openCheckpoint(driver.scratch("run-checkpoint-2-merged"));
        QCOMPARE(valuesOf(mean, "model.layers.2.fc.weight"), std::vector<double>(4, 2.75));
    }

    void aComparisonGivesAnAdapter()
    {
        Driver driver;
        driver.workspace().compare({.location = writeModel(driver, "base")},
                                   {.location = writeModel(driver, "tuned", 1)});
        driver.press("Extract LoRA");
        driver.type("Rank", "1");
        driver.press("Extract");
        QTRY_VERIFY(outcomeIn(driver).contains("of the change in 4 matrices"));
        QCOMPARE(openCheckpoint(driver.scratch("tuned-lora")).tensors.size(), 8U);
    }

    void aTrainingStepBecomesBfloat16WithFloat32NormsWithNoTyping()
    {
        Driver driver;
        driver.open(sampleStep(200));
        driver.trigger("Export");
        QVERIFY(driver.find<QLineEdit>("Rename") == nullptr);
        const QString output = driver.get<QLineEdit>("Output").text().replace("~", QDir::homePath());
        driver.press("Keep norms in float32");
        driver.press("Export");
        settle();
        const Checkpoint written = openCheckpoint(output.toStdString());
        QVERIFY(written.findFile("config.json") != nullptr);
        for (const Tensor& tensor : written.tensors) {
            QCOMPARE(tensor.dtype(), tensor.key.ends_with("norm.weight") ? DType::Float32 : DType::BFloat16);
        }
    }

    void noDestinationIsSuggestedInsideARun()
    {
        const Driver driver;
        for (const char* step : {"checkpoint-500", "checkpoint-500/model.safetensors", "checkpoints/last.ckpt",
                                 "global_step9", "model_001200.pt"}) {
            const std::string source = driver.scratch("run/") + step;
            QCOMPARE(parentOf(suggestedOutput(source, "bf16", Target::SafetensorsFolder)),
                     parentOf(driver.scratch("run")));
        }
        QVERIFY(!runHolding(driver.scratch("llama-3")));
    }

    void anExportsPatternsShowWhatTheyMatch()
    {
        Driver driver;
        driver.open(writeModel(driver, "model"));
        driver.trigger("Export");
        driver.press("More");
        driver.type("Leave out", "NORM, attn");
        QTRY_VERIFY(driver.banners().contains("No key matches “attn”"));
        QVERIFY(!driver.get<QPushButton>("Export").isEnabled());
        driver.type("Leave out", "NORM");
        QTRY_COMPARE(driver.metric("planMetrics", "Tensors"), "5");
        QCOMPARE(driver.get<QLabel>("matchCounts").text(), "“NORM” matches 1 key.");
    }

    void exportOpensFromAFilter()
    {
        Driver driver;
        driver.open(writeModel(driver, "model"));
        driver.trigger("Filter");
        QKeyEvent claim(QEvent::ShortcutOverride, Qt::Key_E, Qt::ControlModifier);
        QApplication::sendEvent(&driver.get<QLineEdit>("Filter"), &claim);
        QVERIFY(!claim.isAccepted());
        driver.pressKeys("Ctrl+E");
        QTRY_VERIFY(driver.find<QLineEdit>("Output") != nullptr);
    }

    void elidedKeysTellSiblingsApart()
    {
        const QFontMetrics metrics{QFont()};
        for (const QString& key :
             {QString("model.layers.17.self_attn.%1_proj.weight"), QString("7.self_attn.%1_proj.weight")}) {
            for (int width = metrics.horizontalAdvance("….17.…q_proj….w…"); width < 400; width += 5) {
                QVERIFY(elidedKey(key.arg("q"), metrics, width) != elidedKey(key.arg("o"), metrics, width));
            }
        }
    }
};

const Registered<SurgeryTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "surgery_test.moc"
