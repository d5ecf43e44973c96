#include "core/checkpoint/encoding.h"
#include "core/formats/opening/open.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/document/document.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

const std::string up = "model.layers.0.mlp.up_proj";

class QuantizationTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aWeightIsOneRowWithItsCompanionsBeneath()
    {
        Driver driver;
        driver.open("tests/fixtures/quantized/gptq-4bit-v1/model");
        driver.select(up + ".qweight");
        const QModelIndex row = driver.get<QTreeView>().currentIndex().siblingAtColumn(0);
        QCOMPARE(row.data().toString(), "up_proj.weight");
        QCOMPARE(row.siblingAtColumn(1).data().toString(), "int4 · 5.62 b");
        QCOMPARE(row.siblingAtColumn(2).data().toString(), "32×64");
        QCOMPARE(row.model()->rowCount(row), 3);

        driver.clickTab("Quantization");
        QTRY_COMPARE(driver.metric("codeMetrics", "Codes used"), "16 of 16");
        QCOMPARE(driver.metric("codeMetrics", "Scales"), "64");

        driver.select(up + ".scales");
        QCOMPARE(driver.get<QTreeView>().currentIndex().parent(), row);
        QTRY_VERIFY(driver.find<QWidget>("codeMetrics") == nullptr);
    }

    void theWorstTensorIsSparedWithOneClick()
    {
        Driver driver;
        const std::string output = driver.scratch("fp8");
        driver.open(sampleStep(100));
        driver.trigger("Export");
        driver.press("Serving, quantized");
        driver.choose("Precision", "Keep as stored");
        driver.choose("Quantize", "fp8, a scale for each row");
        driver.type("Output", output.c_str());
        QTRY_COMPARE(driver.metric("lossMetrics", "Tensors rounded"), "28");
        const QAbstractItemModel& losses = *driver.get<QAbstractItemView>("Cast loss").model();
        QVERIFY(losses.index(0, 6).data().toDouble() >= losses.index(27, 6).data().toDouble());
        const std::string worst = losses.index(0, 0).data().toString().toStdString();
        driver.press("Spare this tensor");
        QTRY_COMPARE(driver.metric("lossMetrics", "Tensors rounded"), "27");
        driver.press("Export");
        settle();

        const Checkpoint written = openCheckpoint(output);
        QCOMPARE(std::ranges::count_if(written.tensors, &Tensor::isEncoded), 27);
        const auto spared =
            std::ranges::find_if(written.tensors, [&](const Tensor& tensor) { return worst.ends_with(tensor.key); });
        QVERIFY(spared != written.tensors.end() && !spared->encoding);
    }
};

const Registered<QuantizationTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "quantization_test.moc"
