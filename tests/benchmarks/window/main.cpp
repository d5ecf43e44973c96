// Drives the window over a checkpoint of many tensors, with a scan and an export running, and prints the longest
// that the window went without answering during each kind of use.
// Usage: window_benchmark [TENSORS]. With WEIGHTSCOPE_SHOW_TESTS=1 it uses the real display.
// Under tests/interop/ssh/with_server.sh it times a link with a round trip of 100 ms instead.

#include "core/edit/edits.h"
#include "core/io/platform/process.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "ui/checkpoint/overview/tensor_table_model.h"
#include "ui/document/document.h"
#include "ui/export/export_job.h"

#include <QtTest>
#include <QtWidgets>
#include <ctime>
#include <fmt/format.h>
#include <fstream>

namespace wscope::ui::test {
namespace {

constexpr int expertsInALayer = 1000;
constexpr double goalMilliseconds = 50;

double millisecondsOf(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

/// The longest gap between two turns of the event loop, on the clock and in the processor time of the GUI thread.
/// The second tells our own work from that of a machine that is busy with other things.
class StallMeter {
public:
    StallMeter()
    {
        QObject::connect(&m_timer, &QTimer::timeout, [this] { tick(); });
        m_timer.setTimerType(Qt::PreciseTimer);
        m_timer.start(1);
    }

    void report(const char* use)
    {
        tick();
        fmt::print("{:<28}{:>9.1f} ms{:>9.1f} ms{}\n", use, m_longest, m_longestBusy,
                   m_longest > goalMilliseconds ? "   over the goal" : "");
    }

private:
    void tick()
    {
        const double now = millisecondsOf(CLOCK_MONOTONIC);
        const double busy = millisecondsOf(CLOCK_THREAD_CPUTIME_ID);
        m_longest = std::max(m_longest, now - std::exchange(m_last, now));
        m_longestBusy = std::max(m_longestBusy, busy - std::exchange(m_lastBusy, busy));
    }

    QTimer m_timer;
    double m_last = millisecondsOf(CLOCK_MONOTONIC);
    double m_lastBusy = millisecondsOf(CLOCK_THREAD_CPUTIME_ID);
    double m_longest = 0;
    double m_longestBusy = 0;
};

void letRun(int milliseconds)
{
    QEventLoop loop;
    QTimer::singleShot(milliseconds, &loop, &QEventLoop::quit);
    loop.exec();
}

/// Does `step` a number of times, at about the pace of a quick user.
void measure(const char* use, int times, int pause, const std::function<void(int)>& step)
{
    StallMeter meter;
    for (int time = 0; time < times; ++time) {
        step(time);
        letRun(pause);
    }
    meter.report(use);
}

/// Its data is a hole, 500 GB at full size, so that a scan of it outlasts the benchmark.
void writeMixtureOfExperts(const std::string& path, int count)
{
    std::vector<Floats> tensors;
    tensors.reserve(count);
    for (int i = 0; i < count; ++i) {
        tensors.push_back({fmt::format("model.layers.{}.experts.{}.w{}.weight", i / (4 * expertsInALayer),
                                       i / 4 % expertsInALayer, i % 4),
                           {512, 500U + i % 24}});
    }
    writeSafetensors(path, tensors);
}

/// Keeps one export running, of a part small enough for any disk.
void keepExporting(Driver& driver)
{
    JobQueue& queue = JobQueue::of(&driver.window());
    const ExportOptions options{.selection = {.keys = {"model.layers.0"}},
                                .dtype = DType::BFloat16,
                                .output = driver.scratch("export.safetensors"),
                                .overwrite = true};
    JobRequest request = exportJob("Export", driver.checkpointPage().document()->snapshot()->checkpoint, options);
    request.succeeded = [&driver] { QTimer::singleShot(0, &driver.window(), [&driver] { keepExporting(driver); }); };
    queue.add(std::move(request));
}

void useTheTree(Driver& driver)
{
    auto& tree = driver.get<QTreeView>("Keys");
    auto& filter = driver.get<QLineEdit>("Filter");
    measure("expand", 60, 40, [&](int) {
        QTest::keyClick(&tree, Qt::Key_Right);
        QTest::keyClick(&tree, Qt::Key_Down);
    });
    measure("scroll the tree", 100, 16, [&](int time) { tree.verticalScrollBar()->setValue(time * 37); });
    measure("select", 60, 50, [&](int) { QTest::keyClick(&tree, Qt::Key_Down); });
    const QString terms = "w3 experts.12 -layers.7";
    measure("filter", static_cast<int>(terms.size()), 400, [&](int time) { QTest::keyClicks(&filter, terms[time]); });
    measure("clear the filter", 1, 2500, [&](int) { filter.clear(); });
    measure("fold and unfold", 2, 2500, [&](int) { driver.action("Fold or Unfold").trigger(); });
}

void useTheTable(Driver& driver)
{
    measure("show the table", 1, 1500, [&](int) {
        QTest::keyClick(&driver.get<QTreeView>("Keys"), Qt::Key_Escape);
        driver.checkpointPage().land({.view = "tensors"});
    });
    auto& table = driver.get<QTableView>("Tensors");
    const std::array columns{TensorTableModel::Size, TensorTableModel::Std, TensorTableModel::Key};
    measure("sort", 3, 1500,
            [&](int time) { table.horizontalHeader()->setSortIndicator(columns[time], Qt::DescendingOrder); });
    measure("scroll the table", 100, 16, [&](int time) { table.verticalScrollBar()->setValue(time * 4999); });
    measure("select all rows", 1, 300, [&](int) { table.selectAll(); });
}

void timeUntil(const char* what, const std::function<void()>& act, const std::function<bool()>& done)
{
    const double start = millisecondsOf(CLOCK_MONOTONIC);
    act();
    waitUntil(done, what);
    fmt::print("{:<28}{:>9.1f} ms\n", what, millisecondsOf(CLOCK_MONOTONIC) - start);
}

double residentMegabytes()
{
    QFile status("/proc/self/statm");
    status.open(QIODevice::ReadOnly);
    return status.readAll().split(' ').value(1).toDouble() * 4096 / 1e6;
}

void editAllAfternoon(Document& document)
{
    returnFreeMemory();
    const double before = residentMegabytes();
    const double start = millisecondsOf(CLOCK_MONOTONIC);
    constexpr std::size_t count = 100;
    for (std::size_t edit = 1; edit <= count; ++edit) {
        const std::string key = document.snapshot()->checkpoint->tensors[edit].key;
        const Edit cast{"cast", Value::dict({{"keys", Value::list({key})}, {"dtype", "bfloat16"}})};
        document.apply({edit % 2 == 0 ? cast : edits::rename(key, key + "x")});
        waitUntil([&] { return document.snapshot()->recipe.size() == edit; }, "an edit");
        document.stopScan();
        settle();
        if (edit == count) {
            letRun(1500);
            fmt::print("{} edits add {:.0f} MB, at {:.0f} ms each\n", edit, residentMegabytes() - before,
                       (millisecondsOf(CLOCK_MONOTONIC) - start) / static_cast<double>(edit));
        }
    }
}

void runOverSlowLink()
{
    std::ofstream(qgetenv("WSCOPE_TEST_WIRE").toStdString() + ".delay") << "0.05";
    Driver driver;
    const std::string path = driver.scratch("experts.safetensors");
    writeMixtureOfExperts(path, 200);
    StallMeter meter;
    timeUntil("connect, open and scan", [&] { driver.open("ssh://cluster" + path); }, Task::allIdle);
    for (const Tensor& tensor :
         driver.checkpointPage().document()->snapshot()->checkpoint->tensors | std::views::take(5)) {
        timeUntil(
            "a click's histogram",
            [&] {
                driver.checkpointPage().land({.key = tensor.key, .view = "histogram"});
                settle();
            },
            Task::allIdle);
    }
    meter.report("longest stall");
}

void run(int count)
{
    Driver driver;
    const std::string path = driver.scratch("experts.safetensors");
    writeMixtureOfExperts(path, count);
    const auto hasTree = [&] { return driver.find<QTabWidget>() != nullptr; };
    timeUntil("open", [&] { driver.workspace().open(path); }, hasTree);
    keepExporting(driver);
    fmt::print("{:<28}{:>12}{:>12}\n", "longest stall while we", "clock", "GUI thread");
    measure("do nothing", 1, 2000, [](int) {});
    useTheTree(driver);
    useTheTable(driver);

    Document& document = *driver.checkpointPage().document();
    JobQueue& queue = JobQueue::of(&driver.window());
    fmt::print("the scan is {}, and so is export number {}\n",
               document.scanState() == Document::ScanState::Running ? "still running" : "NOT running",
               queue.entries().size());
    timeUntil(
        "metrics of the last tensor",
        [&] { driver.checkpointPage().land({document.snapshot()->checkpoint->tensors.back().key}); },
        [&] { return driver.metric("tensorMetrics", "Max") == "0"; });
    // One that is all but done would finish and start the next, whose whole run would then be timed.
    const auto isHalfway = [&] {
        const double done = queue.activeCount() > 0 ? queue.entries().back().task.progress()->read().fraction() : 0;
        return done > 0.4 && done < 0.8;
    };
    waitUntil(isHalfway, "the export to be halfway");
    timeUntil(
        "cancel the export", [&] { queue.cancel(queue.entries().size() - 1); },
        [&] { return queue.activeCount() == 0; });
    if (queue.entries().back().state != JobQueue::State::Cancelled) {
        fmt::print("the export finished before it could be cancelled\n");
    }
    timeUntil("cancel the scan", [&] { document.stopScan(); }, Task::allIdle);
    editAllAfternoon(document);
}

} // namespace
} // namespace wscope::ui::test

int main(int argc, char** argv)
{
    const wscope::ui::test::Sandbox sandbox;
    const QApplication application(argc, argv);
    wscope::ui::setUpApplication();
    if (qEnvironmentVariableIsSet("WSCOPE_TEST_WIRE")) {
        wscope::ui::test::runOverSlowLink();
    } else {
        wscope::ui::test::run(QApplication::arguments().value(1, "500000").toInt());
    }
}
