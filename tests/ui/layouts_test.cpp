#include "core/formats/opening/open.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

void compareWith(Driver& driver, const std::string& right)
{
    driver.trigger("Compare With");
    driver.type("Right", right.c_str());
    driver.press("Compare");
    settle();
}

class LayoutsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void oneChoiceTurnsRankFilesIntoAModelThatLinesUpWithThem()
    {
        Driver driver;
        const std::string source = "tests/fixtures/layouts/megatron-ranks/checkpoint";
        const std::string output = driver.scratch("model");
        driver.open(source);
        driver.trigger("Export");
        driver.press("Loading in transformers");
        driver.type("Output", output.c_str());
        settle();
        driver.press("Export");
        settle();
        const Checkpoint written = openCheckpoint(output);
        QVERIFY(written.findTensor("model.layers.1.self_attn.k_proj.weight") != nullptr);
        QCOMPARE(written.findValue("config.model_type")->value.text(), "llama");

        compareWith(driver, output);
        QVERIFY(driver.find<QToolButton>(QString("%1 identical").arg(written.tensors.size())) != nullptr);
    }

    void aButtonPairsUnmatchedKeysByTheirValues()
    {
        Driver driver;
        const std::string left = driver.scratch("left.safetensors");
        const std::string right = driver.scratch("right.safetensors");
        writeSafetensors(left, {{"h.0.w", {3}, {1, 2, 3}}, {"h.1.w", {3}, {4, 5, 7}}, {"h.2.w", {3}, {9, 1, 8}}});
        writeSafetensors(right, {{"b0/k", {3}, {1, 2, 3}}, {"b1/k", {3}, {4, 5, 7}}, {"b2/k", {3}, {9, 1, -8}}});
        driver.open(left);
        compareWith(driver, right);
        driver.press("Match by values…");
        settle();
        QCOMPARE(driver.rowOf("Preview", "h.2.w").siblingAtColumn(1).data(), "b2/k");
        driver.press("Compare again");
        settle();
        QVERIFY(driver.find<QToolButton>("2 identical") != nullptr);
        QVERIFY(driver.find<QToolButton>("1 changed") != nullptr);
        QVERIFY(driver.find<QPushButton>("Match by values…") == nullptr);
    }
};

const Registered<LayoutsTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "layouts_test.moc"
