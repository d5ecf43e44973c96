#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/document/document.h"
#include "ui/widgets/banner.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

constexpr const char* lost = "layers.2.mlp.up_proj.weight";

std::string writeModel(const std::string& path, const std::string& without = {})
{
    std::vector<Floats> tensors;
    for (int layer = 0; layer < 4; ++layer) {
        for (const char* role : {".mlp.up_proj.weight", ".mlp.down_proj.weight"}) {
            if (const std::string key = "layers." + std::to_string(layer) + role; key != without) {
                tensors.push_back({key, {2, 2}, {0.1F, -0.2F, 0.3F, static_cast<float>(layer) / 7}});
            }
        }
    }
    writeSafetensors(path, tensors);
    return path;
}

QString verdictIn(const Driver& driver)
{
    settle();
    return driver.get<Banner>("Verdict").text();
}

class FindingsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aMissingTensorIsShownBesideItsPeersAndTakenFromAnotherCheckpoint()
    {
        Driver driver;
        const std::string whole = writeModel(driver.scratch("whole.safetensors"));
        driver.open(writeModel(driver.scratch("lacking.safetensors"), lost));
        QVERIFY(verdictIn(driver).startsWith("This will not load as it is: layers.2 lacks mlp.up_proj.weight"));

        driver.press("Show Why");
        const QAbstractItemModel& evidence = *driver.get<QTableView>("Evidence").model();
        QCOMPARE(evidence.rowCount(), 4);
        QCOMPARE(evidence.index(0, 1).data().toString(), "missing");
        QCOMPARE(evidence.index(1, 0).data().toString(), "layers.0.mlp.up_proj.weight");

        driver.press("Repair this finding");
        driver.type("Checkpoint", QString::fromStdString(whole));
        driver.press("Take");
        QVERIFY(verdictIn(driver).startsWith("Nothing wrong"));
        QVERIFY(verdictIn(driver).contains("Not checked: sizes and layer counts"));
        QCOMPARE(valuesOf(*driver.checkpointPage().document()->snapshot()->checkpoint, lost).back(), double{2.0F / 7});
    }

    void aDismissedFindingStaysAwayUntilItIsRestored()
    {
        Driver driver;
        driver.open(writeModel(driver.scratch("lacking.safetensors"), lost));
        driver.press("Show Why");
        driver.press("Dismiss this finding");
        QVERIFY(verdictIn(driver).contains("apart from 1 ignored finding"));

        const Document again(driver.checkpointPage().document()->snapshot());
        QVERIFY(again.findings()->audit.findings.empty());

        driver.press("Restore dismissed findings");
        QVERIFY(verdictIn(driver).startsWith("This will not load"));
    }

    void theSampleHasATransposedMatrixThatOneClickRepairs()
    {
        Driver driver;
        driver.openSample();
        QVERIFY(verdictIn(driver).contains("it is transposed"));
        driver.press("Show Why");
        QCOMPARE(driver.title(), "model.model.layers.1.mlp.gate_proj.weight");
        driver.press("Repair this finding");
        settle();
        QCOMPARE(driver.checkpointPage().document()->findings()->audit.findings.front().check, "not-finite");
    }
};

const Registered<FindingsTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "findings_test.moc"
