#include "core/edit/edits.h"
#include "core/io/location.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/document/document.h"

#include <QtTest>
#include <QtWidgets>
#include <random>

namespace wscope::ui::test {
namespace {

std::vector<std::string> keysIn(const Document& document)
{
    std::vector<std::string> keys;
    std::ranges::transform(document.snapshot()->checkpoint->tensors, std::back_inserter(keys), &Tensor::key);
    return keys;
}

/// Acts as a restless user would, and never waits for what an action starts.
class RestlessUser {
public:
    RestlessUser(Driver& driver, unsigned seed) : m_driver(driver), m_random(seed) {}

    void act()
    {
        Workspace& workspace = m_driver.workspace();
        Page* page = workspace.currentPage();
        const unsigned choice = below(40);
        if (page == nullptr || (choice == 0 && workspace.pages().size() < 3)) {
            workspace.open(below(6) == 0 ? parentOf(anyStep()) : anyStep());
        } else if (choice == 1 && workspace.pages().size() < 3) {
            workspace.compare({.location = anyStep()}, {.location = anyStep()});
        } else if (choice == 2) {
            m_driver.answerNext("Discard the edits");
            m_driver.action("Close Tab").trigger();
        } else if (choice < 12) {
            turnATab(*page);
        } else if (Document* document = page->document()) {
            workOn(*page, *document);
        }
        QCoreApplication::processEvents();
    }

private:
    unsigned below(std::size_t count) { return m_random() % count; }
    std::string anyStep() { return sampleStep(100 * static_cast<int>(1 + below(4))); }

    void turnATab(const Page& page)
    {
        for (QTabBar* bar : page.findChildren<QTabBar*>()) {
            if (const auto tab = static_cast<int>(below(8));
                bar->isVisible() && tab < bar->count() && bar->isTabVisible(tab)) {
                bar->setCurrentIndex(tab);
                return;
            }
        }
    }

    void workOn(Page& page, Document& document)
    {
        const std::vector<std::string> keys = keysIn(document);
        const std::string& key = keys[below(keys.size())];
        const auto ignore = [](const Error&) {};
        const std::vector<std::function<void()>> actions{
            [&] { page.land({.key = key}); },
            [&] { page.land({.key = key.substr(0, key.rfind('.'))}); },
            [&] { document.apply({edits::rename(key, key + "x")}, {}, ignore); },
            [&] {
                document.apply({{"scale", Value::dict({{"keys", Value::list({key})}, {"factor", 2}})}}, {}, ignore);
            },
            [&] { document.undoStack().undo(); },
            [&] { document.undoStack().redo(); },
            [&] { document.stopScan(); },
            [&] { document.startScan(); },
            [&] { document.cancelEdits(); },
        };
        actions[below(actions.size())]();
    }

    Driver& m_driver;
    std::mt19937 m_random;
};

class LongDayTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void randomActionsLeaveEachDocumentAsItsRecipeSays()
    {
        Driver driver;
        RestlessUser user(driver, 1);
        for (int round = 0; round < 10; ++round) {
            for (int action = 0; action < 200; ++action) {
                user.act();
            }
            settle();
            for (const Page* page : driver.workspace().pages()) {
                if (const Document* document = page->document()) {
                    const Checkpoint replayed = applyRecipe(*document->original(), document->snapshot()->recipe);
                    QVERIFY(std::ranges::equal(replayed.tensors, keysIn(*document), {}, &Tensor::key));
                }
            }
        }
    }

    void undoReachesStatesWhoseSnapshotsWereLetGo()
    {
        Driver driver;
        writeSafetensors(driver.scratch("in.safetensors"), {{"a", {1}, {1}}, {"b", {1}, {2}}, {"c", {1}, {3}}});
        driver.open(driver.scratch("in.safetensors"));
        Document& document = *driver.checkpointPage().document();
        std::weak_ptr<const Snapshot> early;
        for (int step = 1; step <= 40; ++step) {
            document.apply({{"scale", Value::dict({{"keys", Value::list({"b"})}, {"factor", 2}})}});
            settle();
            early = step == 2 ? document.snapshot() : early;
        }
        QTRY_VERIFY(early.expired());
        document.undoStack().setIndex(0);
        settle();
        QCOMPARE(document.snapshot()->checkpoint, document.original());
        document.undoStack().setIndex(2);
        document.apply({edits::rename("a", "z")});
        settle();
        QCOMPARE(document.snapshot()->recipe.size(), 3U);
        QCOMPARE(keysIn(document), (std::vector<std::string>{"z", "b", "c"}));
        QCOMPARE(valuesOf(*document.snapshot()->checkpoint, "b"), std::vector{8.0});
    }

    void aLongRunLeavesTheWindowItsSize()
    {
        Driver driver;
        QDir().mkpath(driver.scratch("run").c_str());
        for (int step = 1; step <= 500; ++step) {
            const auto value = static_cast<float>(step);
            writeSafetensors(driver.scratch(QString("run/step-%1.safetensors").arg(step)),
                             {{"layers.0.w", {2}, {1, value}}, {"layers.1.w", {2}, {2, value}}});
        }
        driver.open(driver.scratch("run"));
        driver.clickTab("Layers by steps");
        QCOMPARE(driver.window().size(), QSize(1280, 720));
    }
};

const Registered<LongDayTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "long_day_test.moc"
