#include "core/edit/edits.h"
#include "core/export/write/run.h"
#include "core/formats/opening/open.h"
#include "core/io/platform/output.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/checkpoint/tensor/value_grid.h"
#include "ui/document/document.h"
#include "ui/widgets/inline_editor.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

/// The sample's last step as a compiled model's training checkpoint, NaN and all.
void writeTrainingCheckpoint(const std::string& path)
{
    const ExportOptions options{
        .renames = {R"(^model\.=>model._orig_mod.)"}, .output = path, .target = Target::PytorchFile};
    runExport(planExport(std::make_shared<Checkpoint>(openCheckpoint(sampleStep(400))), options));
}

std::string openSmallFile(Driver& driver)
{
    const std::string path = driver.scratch("a.safetensors");
    writeSafetensors(path, {{"h.0.w", {2, 3}, {1, 2, 3, 4, 5, 6}}, {"h.1.w", {1}, {7}}});
    driver.open(path);
    return path;
}

const Checkpoint& shown(const Driver& driver)
{
    return *driver.checkpointPage().document()->snapshot()->checkpoint;
}

void typeInPlace(const Driver& driver, const QString& text)
{
    QTest::keyClicks(&driver.get<InlineEditor>(), text);
    QTest::keyClick(&driver.get<InlineEditor>(), Qt::Key_Return);
    settle();
}

class EditingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTrainingCheckpointIsCleanedUpAndSaved()
    {
        Driver driver;
        const std::string source = driver.scratch("training.pt");
        writeTrainingCheckpoint(source);
        const QByteArray before = contentOf(source);
        driver.open(source);
        driver.select("model");
        driver.trigger("Keep Only the Selection");
        driver.trigger("Strip Wrapper Prefixes");
        const std::string key = "model.model.layers.2.mlp.down_proj.weight";
        driver.select(key);
        QCOMPARE(driver.metric("tensorMetrics", "NaN"), "1");
        driver.press("Repair");
        settle();
        QCOMPARE(driver.metric("tensorMetrics", "NaN"), "0");
        driver.trigger("Undo");
        QCOMPARE(driver.metric("tensorMetrics", "NaN"), "1");
        driver.trigger("Redo");
        driver.trigger("Add Metadata");
        driver.type("Key", "note");
        driver.type("Value", "mended");
        driver.press("Set");
        settle();
        driver.answerNext("Save anyway"); // The sample has a transposed weight too.
        driver.answerNext(driver.scratch("clean.pt").c_str());
        driver.trigger("Save As");

        const Checkpoint saved = openCheckpoint(driver.scratch("clean.pt"));
        QCOMPARE(saved.tensors.size(), 39U);
        QCOMPARE(valuesOf(saved, key)[19 * 56 + 41], 0.0);
        QCOMPARE(saved.findValue("note")->value.text(), "mended");
        QCOMPARE(driver.checkpointPage().title(), "clean.pt");
        QCOMPARE(contentOf(source), before);
    }

    void typingIntoTheGridFillsTheSelectionOrIsRefused()
    {
        Driver driver;
        openSmallFile(driver);
        driver.select("h.0.w");
        driver.clickTab("Values");
        auto& grid = driver.get<ValueGrid>();
        QTest::keyClick(&grid, Qt::Key_Down, Qt::ShiftModifier);
        QTest::keyClick(&grid, Qt::Key_Minus);
        typeInPlace(driver, "8");
        QCOMPARE(valuesOf(shown(driver), "h.0.w"), (std::vector<double>{-8, 2, 3, -8, 5, 6}));
        QCOMPARE(driver.metric("tensorMetrics", "Min"), "−8");
        QTest::keyClick(&grid, Qt::Key_1);
        typeInPlace(driver, "e99");
        QVERIFY(driver.banners().contains("The edit was not made"));
        QCOMPARE(driver.checkpointPage().document()->undoStack().count(), 1);
    }

    void anEditThatChangesNothingStaysOutOfTheHistory()
    {
        Driver driver;
        openSmallFile(driver);
        driver.select("h.0.w");
        for (const auto& [action, button] : {std::pair("Scale", "Scale"), std::pair("Replace NaN", "Replace")}) {
            driver.trigger(action);
            driver.press(button);
            settle();
            QVERIFY(driver.banners().contains("changes nothing"));
        }
        QCOMPARE(driver.checkpointPage().document()->undoStack().count(), 0);
        QVERIFY(!driver.checkpointPage().document()->isEdited());
    }

    void aRenameIsPreviewedAndACollisionIsRefusedInTheDialog()
    {
        Driver driver;
        openSmallFile(driver);
        driver.trigger("Rename by Pattern");
        driver.type("Find", R"(h\.(\d))");
        driver.type("Replace with", "same");
        QVERIFY(driver.rowOf("Preview", "h.1.w").siblingAtColumn(1).data().toString().contains("collides"));
        driver.press("Rename");
        settle();
        QVERIFY(driver.banners().contains("same.w"));
        driver.type("Replace with", R"(layers.\1)");
        driver.press("Rename");
        settle();
        driver.select("layers.1.w");
        driver.action("Rename").trigger();
        typeInPlace(driver, "last");
        QCOMPARE(driver.title(), "last");
        QVERIFY(!driver.rowOf("Keys", "last").data(Qt::DecorationRole).isNull());
    }

    void aPreviewListsCollisionsFirstAndTheRestInNaturalOrder()
    {
        Driver driver;
        writeSafetensors(driver.scratch("a.safetensors"),
                         {{"a10", {1}, {1}}, {"a2", {1}, {1}}, {"a30", {1}, {1}}, {"b30", {1}, {1}}});
        driver.open(driver.scratch("a.safetensors"));
        driver.trigger("Rename by Pattern");
        driver.type("Find", "a");
        driver.type("Replace with", "b");
        QVERIFY(driver.rowOf("Preview", "a30").row() < driver.rowOf("Preview", "a2").row());
        QVERIFY(driver.rowOf("Preview", "a2").row() < driver.rowOf("Preview", "a10").row());
    }

    void tensorEditsShowInTheReviewAndReplayAsARecipe()
    {
        Driver driver;
        const std::string path = openSmallFile(driver);
        driver.select("h.0.w");
        for (const auto& [action, field, text] :
             {std::tuple("Slice", "Start", "1"), std::tuple("Pad", "New length", "2"),
              std::tuple("Scale", "Multiply by", "2"), std::tuple("Clamp", "At most", "11"),
              std::tuple("Reshape", "New shape", "-1")}) {
            driver.trigger(action);
            driver.type(field, text);
            driver.press(action);
            settle();
        }
        const std::vector<double> expected{8, 10, 11, 0, 0, 0};
        QCOMPARE(valuesOf(shown(driver), "h.0.w"), expected);
        driver.answerNext(driver.scratch("recipe.json").c_str());
        driver.trigger("Save Recipe");
        QCOMPARE(valuesOf(applyRecipe(openCheckpoint(path), loadRecipe(driver.scratch("recipe.json"))), "h.0.w"),
                 expected);
        driver.trigger("Review Changes");
        QVERIFY(driver.find<QToolButton>("1 other shape") != nullptr);
    }

    void aTensorIsTransposedFilledMendedAndMoved()
    {
        Driver driver;
        openSmallFile(driver);
        driver.select("h.0.w");
        driver.trigger("Transpose");
        driver.press("Transpose");
        settle();
        QCOMPARE(valuesOf(shown(driver), "h.0.w"), (std::vector<double>{1, 4, 2, 5, 3, 6}));
        driver.select("h.1.w");
        for (const auto& [action, field, text, button] :
             {std::tuple("Fill", "With", "nan", "Fill"), std::tuple("Replace NaN", "NaN with", "3", "Replace"),
              std::tuple("Move", "New key", "h.last", "Move"), std::tuple("Strip or Add", "Prefix", "h.", "Rename")}) {
            driver.trigger(action);
            driver.type(field, text);
            driver.press(button);
            settle();
        }
        QCOMPARE(valuesOf(shown(driver), "last"), std::vector{3.0});
    }

    void aLoraAdapterIsMerged()
    {
        Driver driver;
        QVERIFY(QDir().mkdir(driver.scratch("lora").c_str()));
        writeSafetensors(driver.scratch("base.safetensors"), {{"q.weight", {2, 2}, {1, 1, 1, 1}}});
        writeSafetensors(driver.scratch("lora/adapter_model.safetensors"),
                         {{"base_model.model.q.lora_A.weight", {1, 2}, {1, 2}},
                          {"base_model.model.q.lora_B.weight", {2, 1}, {3, 4}}});
        writeFileAtomically(driver.scratch("lora/adapter_config.json"),
                            R"({"peft_type": "LORA", "r": 1, "lora_alpha": 2})");
        driver.open(driver.scratch("base.safetensors"));
        driver.trigger("Merge Adapter");
        driver.type("Adapter", driver.scratch("lora").c_str());
        driver.press("Merge");
        settle();
        QCOMPARE(valuesOf(shown(driver), "q.weight"), (std::vector<double>{7, 13, 9, 17}));
    }

    void anotherCheckpointCanBeBlendedInAndTakenFrom()
    {
        Driver driver;
        const QString other = driver.scratch("other.safetensors").c_str();
        writeSafetensors(other.toStdString(), {{"h.0.w", {2, 3}, {3, 4, 5, 6, 7, 8}}, {"h.1.w", {1}, {9}}});
        openSmallFile(driver);
        driver.select("h.0.w");
        for (const auto& [action, field, text, button] : {std::tuple("Blend", "Other checkpoint", other, "Blend"),
                                                          std::tuple("Tie", "Other key", QString("copy"), "Tie")}) {
            driver.trigger(action);
            driver.type(field, text);
            driver.press(button);
            settle();
        }
        QCOMPARE(valuesOf(shown(driver), "copy"), (std::vector<double>{2, 3, 4, 5, 6, 7}));
        driver.select("h.1.w");
        driver.trigger("Add or Replace");
        driver.type("From", other);
        driver.press("Import");
        settle();
        driver.trigger("Change Dtype");
        driver.press("Change");
        settle();
        QCOMPARE(valuesOf(shown(driver), "h.1.w"), std::vector{9.0});
        QCOMPARE(shown(driver).findTensor("h.1.w")->dtype(), DType::BFloat16);
    }

    void aSavedValueIsEditedInItsTabAndKeepsItsType()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.select("optimizer.param_groups.0.lr");
        driver.press("Edit…");
        driver.type("Value", "fast");
        driver.press("Set");
        settle();
        QVERIFY(driver.banners().contains("fast"));
        driver.type("Value", "1e-5");
        driver.press("Set");
        settle();
        QCOMPARE(shown(driver).findValue("optimizer.param_groups.0.lr")->value.number().value(), 1e-5);
    }

    void theSourceChangesOnlyWhenSavedOver()
    {
        Driver driver;
        const std::string path = openSmallFile(driver);
        driver.select("h.1.w");
        driver.trigger("Delete");
        for (const char* action : {"Close Tab", "Save"}) {
            driver.answerNext("Cancel");
            driver.trigger(action);
        }
        QCOMPARE(openCheckpoint(path).tensors.size(), 2U);
        driver.answerNext("Save over it");
        driver.trigger("Save");
        QCOMPARE(openCheckpoint(path).tensors.size(), 1U);
        QVERIFY(!driver.checkpointPage().document()->isEdited());
        driver.select("h.0.w");
        QCOMPARE(driver.metric("tensorMetrics", "Max"), "6");
    }

    void deleteActsOnlyFromTheTreeAndOnlyOnWhatTheFilterLeft()
    {
        Driver driver;
        openSmallFile(driver);
        driver.type("Filter", "nothing-like-this");
        QVERIFY(!driver.action("Scale").isEnabled());
        driver.type("Filter", "h.0");
        driver.clickTab("Tensors");
        for (const auto& [view, left] : {std::pair("Tensors", 2U), std::pair("Keys", 1U)}) {
            driver.get<QAbstractItemView>(view).setFocus();
            QTest::keyClick(&driver.get<QAbstractItemView>(view), Qt::Key_Delete);
            settle();
            QCOMPARE(shown(driver).tensors.size(), left);
        }
        QCOMPARE(shown(driver).tensors.front().key, "h.1.w");
    }

    void aTypedNumberIsTakenOnMovingOnAndDroppedByEscape()
    {
        Driver driver;
        openSmallFile(driver);
        driver.select("h.0.w");
        driver.clickTab("Values");
        auto& grid = driver.get<ValueGrid>();
        grid.setFocus();
        for (const char* keys : {"7, Tab", "8, Down", "9, Esc", "0"}) {
            driver.pressKeys(keys);
            settle();
        }
        QTest::mouseClick(driver.get<QAbstractItemView>("Keys").viewport(), Qt::LeftButton);
        driver.get<QAbstractItemView>("Keys").setFocus(Qt::MouseFocusReason);
        settle();
        QCOMPARE(valuesOf(shown(driver), "h.0.w"), (std::vector<double>{7, 8, 3, 4, 0, 6}));
    }

    void theReviewFollowsLaterEdits()
    {
        Driver driver;
        openSmallFile(driver);
        Document& document = *driver.checkpointPage().document();
        document.apply({edits::remove({"h.1.w"})});
        settle();
        driver.trigger("Review Changes");
        QCOMPARE(driver.workspace().currentPage()->title(), "a.safetensors ↔ edited");
        driver.workspace().cycle(1);
        document.apply({edits::setElement("h.0.w", {0, 0}, "9")});
        settle();
        driver.workspace().cycle(1);
        settle();
        QVERIFY(driver.find<QToolButton>("1 changed") != nullptr);
    }

    void aSecondReviewReturnsToTheFirst()
    {
        Driver driver;
        openSmallFile(driver);
        driver.checkpointPage().document()->apply({edits::remove({"h.1.w"})});
        settle();
        driver.trigger("Review Changes");
        const Page* review = driver.workspace().currentPage();
        driver.workspace().cycle(1);
        driver.trigger("Review Changes");
        QCOMPARE(driver.workspace().currentPage(), review);
        QCOMPARE(driver.workspace().pages().size(), 2U);
    }
};

const Registered<EditingTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "editing_test.moc"
