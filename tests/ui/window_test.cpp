#include "core/edit/edits.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/base/recent.h"
#include "ui/document/document.h"
#include "ui/document/recovery.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

/// As a file manager does, which offers to move the files. Returns what it is told to do with them.
Qt::DropAction drop(Driver& driver, const QWidget& target, const std::vector<std::string>& paths)
{
    QList<QUrl> urls;
    std::ranges::transform(paths, std::back_inserter(urls),
                           [](const std::string& path) { return QUrl::fromLocalFile(path.c_str()); });
    QMimeData data;
    data.setUrls(urls);
    const QPoint point = target.mapTo(&driver.window(), target.rect().center());
    QDragEnterEvent entering(point, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
    QDropEvent dropping(point, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
    QApplication::sendEvent(driver.window().windowHandle(), &entering);
    QApplication::sendEvent(driver.window().windowHandle(), &dropping);
    settle();
    return dropping.isAccepted() ? dropping.dropAction() : Qt::IgnoreAction;
}

std::string smallFile(const Driver& driver, const QString& name)
{
    const std::string path = driver.scratch(name);
    QDir().mkpath(QFileInfo(path.c_str()).path());
    writeSafetensors(path, {{"v", {1}, {1}}, {"w", {1}, {2}}});
    return path;
}

std::string openAndEdit(Driver& driver, const QString& name)
{
    const std::string path = smallFile(driver, name);
    driver.open(path);
    driver.select("w");
    driver.trigger("Delete");
    return path;
}

QStringList tabsOf(const Driver& driver)
{
    QStringList titles;
    for (int tab = 0; tab < driver.workspace().tabBar()->count(); ++tab) {
        titles << driver.workspace().tabBar()->tabText(tab);
    }
    return titles;
}

std::size_t editsOfferedOnOpening(const std::string& location)
{
    setUnsavedEditsAside(location);
    const Recipe edits = editsSetAside(location);
    dropEditsSetAside(location);
    keepUnsavedEdits(location, edits);
    return edits.size();
}

/// A page that runs `whileAsking` in place of a question's dialog.
class AskingPage : public Page {
public:
    explicit AskingPage(std::function<void()> whileAsking) : m_whileAsking(std::move(whileAsking)) {}

    QString title() const override { return "asking"; }

    bool mayClose() override
    {
        m_whileAsking();
        return true;
    }

private:
    std::function<void()> m_whileAsking;
};

class WindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void quittingAsksEveryPageAlthoughTabsChangeMeanwhile()
    {
        QString asked;
        Driver driver;
        Workspace& workspace = driver.workspace();
        auto* leaving = new AskingPage([] {});
        workspace.add(leaving);
        workspace.add(new AskingPage([&] {
            if (asked.isEmpty()) {
                workspace.closePage(leaving);
                workspace.add(new AskingPage([&] { asked += 'd'; }));
            }
            asked += 'a';
        }));
        workspace.add(new AskingPage([&] { asked += 'b'; }));
        workspace.add(new AskingPage([&] { asked += 'c'; }));
        QVERIFY(workspace.mayCloseAll());
        QCOMPARE(asked, "abcd");
    }

    void aRunNoticesACheckpointThatIsOverwrittenInPlace()
    {
        Driver driver;
        QVERIFY(QDir().mkdir(driver.scratch("run").c_str()));
        for (const char* name : {"run/step-1.safetensors", "run/step-2.safetensors"}) {
            writeSafetensors(driver.scratch(name), {{"w", {2}, {1, 2}}});
        }
        driver.open(driver.scratch("run"));
        writeSafetensors(driver.scratch("run/step-2.safetensors"), {{"w", {2}, {3, 4}}});
        waitUntil([&] { return driver.banners().contains("has changed on disk"); }, "the run to notice");
    }

    void oneDroppedFileOpensAndTwoAreCompared()
    {
        Driver driver;
        const std::string one = smallFile(driver, "one 100%.pt");
        const std::string two = smallFile(driver, "two.pt");
        QCOMPARE(drop(driver, driver.get<QWidget>("dropTarget"), {}), Qt::IgnoreAction);
        QCOMPARE(drop(driver, driver.get<QWidget>("dropTarget"), {one}), Qt::CopyAction);
        QCOMPARE(drop(driver, driver.get<QLineEdit>("Filter"), {one, two}), Qt::CopyAction);
        QCOMPARE(tabsOf(driver), QStringList({"one 100%.pt", "one 100%.pt ↔ two.pt"}));
    }

    void aRelativePathIsRememberedInFull()
    {
        Driver driver;
        driver.open("tests/fixtures/corpus/hf-sharded/model");
        const std::string full = QDir::currentPath().toStdString() + "/tests/fixtures/corpus/hf-sharded/model";
        QCOMPARE(driver.checkpointPage().location(), full);
        QCOMPARE(recentLocations().front(), full);
    }

    void aShardOfWhatIsOpenGoesToItsTab()
    {
        Driver driver;
        driver.open(sampleStep(100));
        driver.open(sampleStep(200));
        driver.open(sampleStep(100) + "/__1_0.distcp");
        QCOMPARE(tabsOf(driver), QStringList({"step-100", "step-200"}));
        QCOMPARE(driver.title(), "step-100");
    }

    void filesOfOneNameGoByTheirFolders()
    {
        Driver driver;
        driver.open(smallFile(driver, "base/model.pt"));
        driver.open(smallFile(driver, "tuned/model.pt"));
        QCOMPARE(tabsOf(driver), QStringList({"base/model.pt", "tuned/model.pt"}));
        driver.trigger("Close Tab");
        QCOMPARE(tabsOf(driver), QStringList{"model.pt"});
    }

    void theOpenDialogDoesNotStartInTheSampleRun()
    {
        Driver driver;
        driver.open(smallFile(driver, "mine.pt"));
        driver.trigger("Close Tab");
        driver.openSample();
        driver.answerNext("mine.pt");
        driver.trigger("Open File");
        QCOMPARE(driver.checkpointPage().location(), driver.scratch("mine.pt"));
    }

    void closingOffersToSaveAndTheCopyBecomesRecent()
    {
        Driver driver;
        openAndEdit(driver, "a.safetensors");
        const std::string copy = driver.scratch("copy.safetensors");
        driver.answerNext("Save As…");
        driver.answerNext(copy.c_str());
        driver.trigger("Close Tab");
        QCOMPARE(tabsOf(driver), QStringList{"copy.safetensors"});
        QCOMPARE(recentLocations().front(), copy);
    }

    void editsStaySafeUntilQuittingIsAgreedForEveryTab()
    {
        Driver driver;
        const std::string first = openAndEdit(driver, "first.safetensors");
        openAndEdit(driver, "second.safetensors");
        driver.answerNext("Discard the edits");
        driver.answerNext("Cancel");
        QVERIFY(!driver.window().close());
        QCOMPARE(editsOfferedOnOpening(first), 1U);
        driver.answerNext("Discard the edits");
        driver.answerNext("Discard the edits");
        QVERIFY(driver.window().close());
        QCOMPARE(editsOfferedOnOpening(first), 0U);
    }

    void copyingACommandSaysSoAndWarnsOfUnsavedEdits()
    {
        Driver driver;
        driver.open(smallFile(driver, "a.safetensors"));
        driver.trigger("Copy wscope Command");
        QVERIFY(driver.get<QLabel>("status").text().startsWith("Copied: wscope audit"));
        openAndEdit(driver, "b.safetensors");
        driver.trigger("Review Changes");
        driver.trigger("Copy wscope Command");
        QVERIFY(driver.get<QLabel>("status").text().contains("will not see the unsaved edits"));
    }

    void onASmallScreenItStartsMaximised()
    {
        const MainWindow window;
        QCOMPARE(window.isMaximized(), window.screen()->availableSize().height() < 860);
    }

    void anOddFileNameIsShownSafelyAndUsedExactly()
    {
        Driver driver;
        const std::string path = smallFile(driver, "a&b [*]\t.safetensors");
        driver.open(path);
        QCOMPARE(tabsOf(driver), QStringList{"a&&b [*]\\t.safetensors"});
        QCOMPARE(driver.window().windowHandle()->title(), "a&b [*]\\t.safetensors");
        driver.trigger("Compare With");
        driver.type("Right", smallFile(driver, "plain.safetensors").c_str());
        driver.press("Compare");
        settle();
        QVERIFY(driver.find<QToolButton>("2 identical") != nullptr);
    }

    void controlCharactersInAValueAreSpelledOut()
    {
        Driver driver;
        driver.open(smallFile(driver, "a.safetensors"));
        driver.checkpointPage().document()->apply({edits::setValue("note", "one\n\ttwo\x1b[2J")});
        settle();
        driver.clickTab("Metadata");
        QCOMPARE(driver.get<QPlainTextEdit>("Whole value").toPlainText(), "one\n\ttwo\\x1b[2J");
    }
};

const Registered<WindowTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "window_test.moc"
