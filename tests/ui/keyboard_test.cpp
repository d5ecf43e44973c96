#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/document/document.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

QStringList tabThrough(const Driver& driver, qsizetype stops)
{
    QStringList visited;
    while (visited.size() < stops) {
        driver.pressKeys("Tab");
        visited << driver.focused();
    }
    return visited;
}

void openThreeTensors(Driver& driver)
{
    writeSafetensors(driver.scratch("a.safetensors"), {{"a", {1}, {1}}, {"b", {1}, {9}}, {"c", {1}, {5}}});
    driver.open(driver.scratch("a.safetensors"));
}

/// Mnemonics that stand more than once among these texts.
QStringList clashesIn(const QStringList& texts)
{
    QStringList seen;
    QStringList clashes;
    for (const QString& text : texts) {
        const QString key = QKeySequence::mnemonic(text).toString();
        (!key.isEmpty() && seen.contains(key) ? clashes : seen) << key;
    }
    return clashes;
}

class KeyboardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void enterPressesTheButtonsOfTheWelcomePage()
    {
        Driver driver;
        QCOMPARE(driver.focused(), "Open File…");
        driver.pressKeys("Tab, Tab, Tab, Tab, Return");
        QCOMPARE(driver.title(), "step-400");
        QCOMPARE(driver.focused(), "Keys");
    }

    void tabFollowsTheLayoutAndShowsWhereItIs()
    {
        Driver driver;
        driver.openSample();
        driver.select("model.model.layers.2.mlp.down_proj.weight");
        const QStringList expected{"Show",
                                   "Repair",
                                   "Histogram",
                                   "Log counts",
                                   "Log magnitude",
                                   "Mark the range of",
                                   "Histogram",
                                   "Findings (5)",
                                   "Jobs",
                                   "History",
                                   "Dismiss",
                                   "Filter",
                                   "Fold repeated layers and experts",
                                   "Keys"};
        QCOMPARE(tabThrough(driver, expected.size()), expected);
        QCOMPARE(driver.get<QWidget>("focusRing").parentWidget(), &driver.get<QTreeView>("Keys"));
        driver.pressKeys("Shift+Backtab, Shift+Backtab");
        QCOMPARE(driver.focused(), "Filter");
        QVERIFY(driver.find<QWidget>("focusRing") == nullptr);
    }

    void aFindingLeadsToItsValueAndEscapeLeadsBack()
    {
        Driver driver;
        driver.openSample();
        driver.pressKeys("Tab, Tab, Tab, Down, Return");
        QCOMPARE(driver.title(), "model.model.layers.2.mlp.down_proj.weight");
        driver.pressKeys("Tab, Return");
        QCOMPARE(driver.focused(), "Values");
        driver.pressKeys("Esc");
        QCOMPARE(driver.focused(), "Keys");
        driver.pressKeys("Esc");
        QCOMPARE(driver.title(), "step-400");
    }

    void viewsAreCycledFromTheTreeWithoutThoseThatDoNotApply()
    {
        Driver driver;
        openThreeTensors(driver);
        driver.pressKeys("Down");
        const auto& tabs = driver.get<QTabWidget>();
        QStringList visited;
        for (const char* keys : {"Ctrl+Tab", "Ctrl+Tab", "Ctrl+Tab", "Ctrl+Tab", "Ctrl+Shift+Tab"}) {
            driver.pressKeys(keys);
            visited << tabs.tabText(tabs.currentIndex());
        }
        QCOMPARE(visited, QStringList({"Heat map", "Values", "Storage", "Histogram", "Storage"}));
        QCOMPARE(driver.focused(), "Keys");
    }

    void theTableIsSortedFromItsContextMenu()
    {
        Driver driver;
        openThreeTensors(driver);
        driver.pressKeys("Ctrl+Tab, Tab, Tab");
        for (const char* first : {"b", "a"}) {
            driver.pressKeys("Down");
            driver.answerNext("Max");
            driver.pressKeys("Shift+F10");
            QCOMPARE(driver.get<QTableView>("Tensors").model()->index(0, 0).data(), first);
        }
    }

    void deletingARowSelectsTheOneNextToIt()
    {
        Driver driver;
        openThreeTensors(driver);
        driver.pressKeys("Down, Down, Del");
        QCOMPARE(driver.title(), "c");
        driver.pressKeys("Del");
        QCOMPARE(driver.title(), "a");
        QVERIFY(driver.action("Undo").toolTip().contains("Delete c"));
        driver.pressKeys("Ctrl+Z, Ctrl+Z, Ctrl+Y");
        QCOMPARE(driver.checkpointPage().document()->snapshot()->checkpoint->tensors.size(), 2U);
    }

    void typingReplacesAFieldAndEnterOnCancelDoesNotSubmit()
    {
        Driver driver;
        openThreeTensors(driver);
        driver.trigger("Scale");
        driver.pressKeys("2, Tab, Return");
        QVERIFY(!driver.checkpointPage().document()->isEdited());
        driver.trigger("Scale");
        driver.pressKeys("2, Tab, Shift+Backtab, Return");
        QVERIFY(driver.checkpointPage().document()->isEdited());
        driver.trigger("Scale");
        driver.pressKeys("3, Return");
        QCOMPARE(valuesOf(*driver.checkpointPage().document()->snapshot()->checkpoint, "a"), std::vector{6.0});
    }

    void oneEnterOpensATypedPathWhileRecentOnesAreOffered()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.pressKeys("Ctrl+W, Ctrl+L");
        driver.type("Location", "~/.local/share/weightscope/sample-run");
        QVERIFY(QApplication::activePopupWidget() != nullptr);
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
        settle();
        QCOMPARE(driver.workspace().currentPage()->title(), "sample-run");
    }

    void mnemonicsLeadThroughTheExportDialog()
    {
        Driver driver;
        openThreeTensors(driver);
        driver.pressKeys("Ctrl+E, Alt+P, Down, Alt+X, A");
        const QStringList expected{"Dtype of the exception", "Except", "Dtype of the exception", "On overflow"};
        QCOMPARE(tabThrough(driver, expected.size()), expected);
        driver.answerNext(driver.scratch("chosen.safetensors").c_str());
        driver.pressKeys("Alt+H, Ctrl+O");
        QTRY_VERIFY(driver.get<QPushButton>("Export").isEnabled());
        driver.pressKeys("Return");
        QVERIFY(contentOf(driver.scratch("chosen.safetensors")).contains("BF16"));
    }

    void noMnemonicOrShortcutStandsTwice()
    {
        Driver driver;
        openThreeTensors(driver);
        QSet<QKeySequence> shortcuts;
        for (const QMenu* menu : driver.window().menuBar()->findChildren<QMenu*>()) {
            QStringList texts;
            for (const QAction* action : menu->actions()) {
                texts << action->text();
                QVERIFY2(action->shortcut().isEmpty() || !shortcuts.contains(action->shortcut()),
                         qPrintable(action->text()));
                shortcuts << action->shortcut();
            }
            QCOMPARE(clashesIn(texts), QStringList());
        }
        driver.trigger("Export");
        QStringList texts;
        for (const QWidget* widget : QApplication::activeModalWidget()->findChildren<QWidget*>()) {
            texts << widget->property("text").toString();
        }
        QCOMPARE(clashesIn(texts), QStringList());
    }
};

const Registered<KeyboardTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "keyboard_test.moc"
