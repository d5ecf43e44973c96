#include "core/edit/edits.h"
#include "core/formats/opening/open.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/document/document.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

std::string writeThreeTensors(const Driver& driver)
{
    const std::string path = driver.scratch("three.safetensors");
    writeSafetensors(path, {{"a", {1}, {1}}, {"b", {1}, {2}}, {"c", {1}, {3}}});
    return path;
}

Document& documentIn(const Driver& driver)
{
    return *driver.checkpointPage().document();
}

void remove(const Driver& driver, const std::string& key)
{
    documentIn(driver).apply({edits::remove({key})});
    settle();
}

std::string keysOf(const Checkpoint& checkpoint)
{
    std::string keys;
    for (const Tensor& tensor : checkpoint.tensors) {
        keys += tensor.key;
    }
    return keys;
}

std::string keysShown(const Driver& driver)
{
    return keysOf(*documentIn(driver).snapshot()->checkpoint);
}

void crashAfterRemoving(const std::string& path, const std::string& key)
{
    MainWindow crashing; // destroyed without being closed
    crashing.workspace().open(path, {});
    settle();
    crashing.workspace().currentPage()->document()->apply({edits::remove({key})});
    settle();
}

class SavingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void editsLeftByCrashesAreOfferedUntilAnswered()
    {
        Driver driver;
        const std::string path = writeThreeTensors(driver);
        crashAfterRemoving(path, "a");
        crashAfterRemoving(path, "b");
        driver.open(path);
        remove(driver, "c");
        driver.trigger("Undo");
        driver.trigger("Close Tab");
        driver.open(path);
        for (const char* left : {"ac", "c"}) {
            QVERIFY(driver.banners().contains("1 unsaved edit"));
            driver.press("Restore");
            settle();
            QCOMPARE(keysShown(driver), left);
        }
        QVERIFY(!driver.banners().contains("unsaved edit"));
    }

    void editsThatAReloadCannotReplayStayOnOffer()
    {
        Driver driver;
        const std::string path = writeThreeTensors(driver);
        driver.open(path);
        remove(driver, "a");
        remove(driver, "b");
        writeSafetensors(path, {{"b", {1}, {2}}, {"c", {1}, {3}}});
        driver.trigger("Reload");
        driver.trigger("Reload");
        driver.press("Make those that apply");
        settle();
        QCOMPARE(keysShown(driver), "c");
        QVERIFY(driver.banners().contains("Left out: Delete a"));
    }

    void anUndoDuringASaveIsNotLost()
    {
        Driver driver;
        driver.open(writeThreeTensors(driver));
        remove(driver, "a");
        driver.answerNext(driver.scratch("saved.safetensors").c_str());
        driver.action("Save As").trigger();
        documentIn(driver).undoStack().undo(); // The save's result cannot arrive before the event loop runs.
        remove(driver, "b");
        QCOMPARE(keysOf(openCheckpoint(driver.scratch("saved.safetensors"))), "bc");
        QCOMPARE(keysShown(driver), "ac");
        QVERIFY(driver.banners().contains("undid"));
    }

    void aTypedExtensionDecidesWhatIsSaved()
    {
        Driver driver;
        driver.open(writeThreeTensors(driver));
        remove(driver, "a");
        driver.answerNext(driver.scratch("steps").c_str());
        driver.trigger("Save Recipe");
        QCOMPARE(loadRecipe(driver.scratch("steps.json")).size(), 1U);
        driver.answerNext(driver.scratch("saved.pt").c_str());
        driver.answerNext("Save in that format");
        driver.trigger("Save As");
        QCOMPARE(openCheckpoint(driver.scratch("saved.pt")).format, "pytorch");
    }

    void aNameThatPassesThroughAnExtensionKeepsTheExportsFormat()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.trigger("Export");
        driver.press("More");
        const QString format = driver.get<QComboBox>("Format").currentText();
        driver.type("Output", driver.scratch("run.pt").c_str());
        QVERIFY(driver.get<QComboBox>("Format").currentText() != format);
        QTest::keyClicks(&driver.get<QLineEdit>("Output"), "q");
        QCOMPARE(driver.get<QComboBox>("Format").currentText(), format);
    }

    void aRunNoticesANewStep()
    {
        Driver driver;
        QVERIFY(QDir().mkdir(driver.scratch("run").c_str()));
        const auto saveStep = [&](int step) {
            writeSafetensors(driver.scratch(QString("run/step-%1.safetensors").arg(step)), {{"w", {1}, {1}}});
        };
        saveStep(1);
        saveStep(2);
        driver.open(driver.scratch("run"));
        saveStep(3);
        driver.press("Reload");
        settle();
        QVERIFY(driver.banners().contains("3 checkpoints"));
    }
};

const Registered<SavingTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "saving_test.moc"
