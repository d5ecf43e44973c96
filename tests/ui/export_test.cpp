#include "core/export/write/run.h"
#include "core/formats/opening/open.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/base/job_queue.h"
#include "ui/document/document.h"

#include <QtTest>
#include <QtWidgets>
#include <semaphore>

namespace wscope::ui::test {
namespace {

/// A read of it ends only when its job is cancelled, as with a file server that has stopped answering.
class StalledSource final : public TensorSource {
public:
    StalledSource() : TensorSource(DType::Float32, {1000}) {}

    void read(ElementRange, std::span<std::byte>) const override
    {
        ++readers;
        std::binary_semaphore stopped(0);
        const std::stop_callback wake(Job::current().stop, [&] { stopped.release(); });
        stopped.acquire();
        --readers;
        Job::current().throwIfStopped();
    }

    mutable std::atomic<int> readers = 0;
};

class ExportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTrainingStepBecomesAModelForInference()
    {
        Driver driver;
        const std::string output = driver.scratch("model");
        driver.open(sampleStep(300));
        driver.trigger("Export");
        driver.press("Loading in transformers");
        driver.choose("Precision", "bfloat16");
        driver.type("Output", output.c_str());
        QTRY_COMPARE(driver.metric("planMetrics", "Tensors"), "39");
        QTRY_COMPARE(driver.metric("lossMetrics", "Would overflow"), "0");
        driver.press("Export");
        settle();

        const Checkpoint written = openCheckpoint(output);
        QCOMPARE(written.tensors.size(), 39U);
        QCOMPARE(written.findTensor("lm_head.weight")->dtype(), DType::BFloat16);
        QVERIFY(written.findFile("config.json") != nullptr);
        driver.press("Compare with source");
        settle();
        QVERIFY(driver.find<QToolButton>("39 cast") != nullptr);
    }

    void anOverflowIsShownBeforehandAndOneClickAvoidsIt()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"), {{"huge", {2}, {1e6, 1}}, {"tiny", {2}, {1e-10, 1}}});
        driver.open(driver.scratch("a.safetensors"));
        driver.trigger("Export");
        driver.choose("Precision", "float16");
        QTRY_COMPARE(driver.metric("lossMetrics", "Would overflow"), "1");
        QCOMPARE(driver.metric("lossMetrics", "Flushed to zero"), "1");
        QVERIFY(!driver.get<QPushButton>("Export").isEnabled());
        driver.press("Keep those tensors");
        driver.press("Export");
        settle();
        const Checkpoint written = openCheckpoint(driver.scratch("a-f16.safetensors"));
        QCOMPARE(written.findTensor("huge")->dtype(), DType::Float32);
        QCOMPARE(written.findTensor("tiny")->dtype(), DType::Float16);
    }

    void theContextMenuExportsWhatIsSelected()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.select("model.model.layers.1.mlp");
        driver.answerNext("Export the Selection…");
        driver.pressKeys("Shift+F10");
        QTRY_COMPARE(driver.metric("planMetrics", "Tensors"), "3");
    }

    void anExistingOutputIsReplacedOnlyWhenAsked()
    {
        Driver driver;
        writeSafetensors(driver.scratch("new.safetensors"), {{"w", {1}, {2}}});
        writeSafetensors(driver.scratch("old.safetensors"), {{"w", {1}, {1}}});
        driver.open(driver.scratch("new.safetensors"));
        driver.trigger("Export");
        driver.type("Output", driver.scratch("old.safetensors").c_str());
        QTRY_VERIFY(driver.banners().contains("already there"));
        QVERIFY(!driver.get<QPushButton>("Export").isEnabled());
        driver.press("Replace what is there");
        driver.press("Export");
        settle();
        QCOMPARE(valuesOf(openCheckpoint(driver.scratch("old.safetensors")), "w"), std::vector{2.0});
    }

    void anInterruptedExportIsResumedWithItsMetadata()
    {
        Driver driver;
        const std::string source = driver.scratch("in.safetensors");
        const ExportOptions options{.set = {"note=my run"}, .output = driver.scratch("out.safetensors")};
        writeSafetensors(source, {{"w", {1}, {2}}});
        runExportPart(planExport(std::make_shared<Checkpoint>(openCheckpoint(source)), options), 1, 2);
        driver.open(source);
        driver.trigger("Export");
        driver.type("Output", options.output.c_str());
        driver.type("Set metadata", "note=\"my run\"");
        driver.type("Memory", "lots");
        QTRY_VERIFY(driver.banners().contains("is not a size"));
        driver.type("Memory", "8 MB");
        driver.press("Resume the interrupted export");
        driver.press("Export");
        settle();
        const Checkpoint written = openCheckpoint(options.output);
        QCOMPARE(valuesOf(written, "w"), std::vector{2.0});
        QCOMPARE(written.findValue("__metadata__.note")->value.text(), "my run");
        QVERIFY(!hasInterruptedExport(options.output));
    }

    void theDialogCopiesItsCommandForSlurmToo()
    {
        Driver driver;
        writeSafetensors(driver.scratch("it's.safetensors"), {{"w", {1}, {2}}});
        driver.open(driver.scratch("it's.safetensors"));
        driver.trigger("Export");
        driver.type("Output", driver.scratch("out.pt").c_str());
        driver.choose("Precision", "bfloat16");
        QTRY_VERIFY(driver.get<QPushButton>("Copy command").isEnabled());
        driver.trigger("For Slurm, as 16");
        const QString command = QGuiApplication::clipboard()->text();
        QVERIFY2(command.startsWith("wscope convert '") && command.contains(R"(it'\''s)") &&
                     command.contains("out.pt") && command.contains("bfloat16") && command.endsWith("--slurm 16"),
                 qPrintable(command));
    }

    void browsingGoesOnDuringAnExportAndCancelLeavesNothing()
    {
        Driver driver;
        const auto stalled = std::make_shared<StalledSource>();
        writeSafetensors(driver.scratch("a.safetensors"), {{"quick", {1}, {7}}});
        Checkpoint checkpoint = openCheckpoint(driver.scratch("a.safetensors"));
        checkpoint.tensors.push_back(makeTensor("stalled", stalled));
        auto* page = new CheckpointPage(service::snapshotOf(checkpoint, {}));
        driver.workspace().add(page);
        page->document()->stopScan();
        settle();
        driver.trigger("Export");
        driver.press("Export");
        waitUntil([&] { return stalled->readers > 0; }, "the export to reach the stalled tensor");

        page->land({.key = "quick"});
        QTRY_COMPARE(driver.metric("tensorMetrics", "Max"), "7");
        driver.answerNext("Cancel");
        QVERIFY(!driver.window().close());
        driver.press("Cancel");
        settle();
        QCOMPARE(JobQueue::of(page).entries().front().state, JobQueue::State::Cancelled);
        QCOMPARE(QDir(driver.scratch("").c_str()).entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot),
                 QStringList{"a.safetensors"});
    }
};

const Registered<ExportTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "export_test.moc"
