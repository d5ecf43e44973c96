#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "core/io/ssh/connection.h"
#include "tests/ui/driver/driver.h"
#include "tests/ui/driver/files.h"
#include "tests/ui/suites.h"
#include "ui/checkpoint/checkpoint_page.h"
#include "ui/document/document.h"
#include "ui/window/ssh_prompt.h"

#include <QtTest>
#include <QtWidgets>

namespace wscope::ui::test {
namespace {

const ssh::Host cluster{"cluster"};

/// Under tests/interop/ssh/with_server.sh this is a real link. Otherwise the host is this machine, with no ssh.
bool hasServer()
{
    return qEnvironmentVariableIsSet("WSCOPE_TEST_WIRE");
}

void tellRelay(const QString& what, const QByteArray& number)
{
    QFile file(qEnvironmentVariable("WSCOPE_TEST_WIRE") + "." + what);
    QVERIFY(file.open(QIODevice::WriteOnly));
    file.write(number);
}

std::uint64_t bytesOnWire()
{
    std::uint64_t bytes = 0;
    for (const QByteArray& line : contentOf(qgetenv("WSCOPE_TEST_WIRE").toStdString()).split('\n')) {
        bytes += line.toULongLong();
    }
    return bytes;
}

void cutLink()
{
    hasServer() ? tellRelay("cut", "0") : ssh::disconnect(cluster);
}

/// Sets a variable for a while, and has the next request connect afresh under it.
class Variable {
public:
    Variable(const char* name, const std::string& value) : m_name(name), m_before(qgetenv(name)) { set(value.c_str()); }
    ~Variable() { set(m_before); }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;

private:
    void set(const QByteArray& value) const
    {
        qputenv(m_name, value);
        ssh::disconnect(cluster);
    }

    const char* m_name;
    QByteArray m_before;
};

void writeScript(const std::string& path, const QByteArray& body)
{
    QDir().mkpath(parentOf(path).c_str());
    QFile file(path.c_str());
    QVERIFY(file.open(QIODevice::WriteOnly));
    file.write("#!/bin/sh\n" + body + "\n");
    file.setPermissions(file.permissions() | QFile::ExeOwner);
}

void lookAtEveryTab(Driver& driver)
{
    for (const QTabBar* bar : driver.workspace().currentPage()->findChildren<QTabBar*>()) {
        for (int tab = 0; bar->isVisible() && tab < bar->count(); ++tab) {
            if (bar->isTabVisible(tab)) {
                driver.clickTab(bar->tabText(tab));
                settle();
                QVERIFY2(driver.find<QPushButton>("Try again") == nullptr, qPrintable(driver.banners()));
            }
        }
    }
}

class SshTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase()
    {
        if (!hasServer()) {
            qputenv("WSCOPE_SSH_COMMAND", R"(sh -c 'cd; for last; do :; done; eval "$last"' ssh)");
            qputenv("WSCOPE_REMOTE_COMMAND", (QCoreApplication::applicationDirPath() + "/wscope").toUtf8());
        }
    }

    void anEditSurvivesACutLinkAndIsExportedThere()
    {
        Driver driver;
        const std::string output = driver.scratch("out.safetensors");
        writeSafetensors(driver.scratch("in.safetensors"), {{"large", {2000, 2500}, {}}, {"w", {2}, {1, 3}}});
        const std::uint64_t before = hasServer() ? bytesOnWire() : 0;
        driver.open(cluster.locationOf(driver.scratch("in.safetensors")));
        QVERIFY2(driver.banners().startsWith("Nothing wrong"), qPrintable(driver.banners()));
        Document& document = *driver.checkpointPage().document();
        QCOMPARE(document.scanState(), Document::ScanState::Done);
        driver.select("large");
        lookAtEveryTab(driver);
        driver.select("w");
        QCOMPARE(driver.metric("tensorMetrics", "Mean"), "2");
        document.apply({{"scale", Value::dict({{"keys", Value::list({"w"})}, {"factor", 2}})}});
        settle();
        QTRY_COMPARE(driver.metric("tensorMetrics", "Mean"), "4");

        cutLink();
        QTest::qWait(2500);
        if (driver.find<QPushButton>("Reconnect") != nullptr) {
            QVERIFY(driver.banners().contains("Your edits are kept"));
            driver.press("Reconnect");
        } else {
            QVERIFY(!hasServer());
        }
        driver.trigger("Export");
        driver.type("Output", cluster.locationOf(output).c_str());
        settle();
        driver.press("Export");
        settle();
        QCOMPARE(valuesOf(openCheckpoint(output), "w"), (std::vector<double>{2, 6}));
        QVERIFY(!hasServer() || bytesOnWire() - before < 2'000'000);
    }

    void aRunAndAComparisonGiveWhatTheyDoHere()
    {
        Driver driver;
        const auto summaryOf = [&](const std::string& origin) {
            driver.open(origin + parentOf(sampleStep(100)));
            driver.clickRow("Checkpoints", "step-100");
            driver.clickRow("Checkpoints", "step-400", Qt::ControlModifier);
            const QString errors = driver.rowOf("Checkpoints", "step-400").siblingAtColumn(2).data().toString();
            driver.press("Compare these two");
            settle();
            lookAtEveryTab(driver);
            return errors + driver.get<QLabel>("summary").text() + driver.get<QLabel>("conclusions").text();
        };
        QCOMPARE(summaryOf(cluster.origin()), summaryOf(""));
    }

    void theBrowserListsTheConfigsHostsAndOpensAFile()
    {
        Driver driver;
        QDir::home().mkpath(".ssh");
        QFile config(QDir::home().filePath(".ssh/config"));
        QVERIFY(config.open(QIODevice::WriteOnly));
        config.write("Host *\r\n  User me\r\nhost=cluster gpu-* # ours\r\n");
        config.close();
        writeSafetensors(driver.scratch("in.safetensors"), {{"w", {2}, {1, 3}}});
        driver.trigger("Open Remote");
        QCOMPARE(driver.get<QComboBox>("Host").count(), 1);
        driver.type("Folder", driver.scratch("").c_str());
        driver.press("Browse");
        settle();
        driver.clickRow("Files there", "in.safetensors");
        driver.press("Open");
        settle();
        QCOMPARE(driver.checkpointPage().location(), cluster.locationOf(driver.scratch("in.safetensors")));
    }

    void aHostWithoutTheProgramIsOfferedACopy()
    {
        Driver driver;
        writeScript(driver.scratch("bundle/wscope"), "exec " + qgetenv("WSCOPE_REMOTE_COMMAND") + R"( "$@")");
        const Variable bundle("WSCOPE_RELOCATABLE", driver.scratch("bundle"));
        const Variable command("WSCOPE_REMOTE_COMMAND", "");
        driver.trigger("Open Remote");
        driver.get<QComboBox>("Host").setCurrentText("cluster");
        driver.type("Folder", driver.scratch("").c_str());
        driver.press("Browse");
        driver.get<QPushButton>("Copy wscope there…");
        driver.answerNext("Copy it");
        driver.press("Copy wscope there…");
        settle();
        QVERIFY(driver.rowOf("Files there", "bundle").isValid());
    }

    void anEditedExportIsHandedToSlurm()
    {
        Driver driver;
        const std::string output = driver.scratch("out.safetensors");
        // It runs each task at once. tests/interop/slurm.sh tries a real Slurm.
        writeScript(driver.scratch("bin/sbatch"), R"(for word; do
            case $word in --array=*) tasks=$(seq "${word##*-}") ;; --wrap=*) job=${word#--wrap=} ;; esac
        done
        for task in ${tasks:-1}; do SLURM_ARRAY_TASK_ID=$task sh -c "$job" >&2 || exit; done
        echo 7)");
        const Variable command("WSCOPE_REMOTE_COMMAND", "PATH=" + driver.scratch("bin") + ":$PATH " +
                                                            qgetenv("WSCOPE_REMOTE_COMMAND").toStdString());
        writeSafetensors(driver.scratch("in.safetensors"), {{"w", {2}, {1, 3}}});
        driver.open(cluster.locationOf(driver.scratch("in.safetensors")));
        driver.checkpointPage().document()->apply(
            {{"scale", Value::dict({{"keys", Value::list({"w"})}, {"factor", 2}})}});
        settle();
        driver.trigger("Export");
        driver.type("Output", cluster.locationOf(output).c_str());
        settle();
        QTRY_VERIFY(driver.get<QPushButton>("Hand to Slurm").isEnabled());
        driver.get<QPushButton>("Hand to Slurm").menu()->actions().front()->trigger();
        settle();
        QCOMPARE(valuesOf(openCheckpoint(output), "w"), (std::vector<double>{2, 6}));
    }

    void aPasswordIsAskedForAndHidden()
    {
        QTimer::singleShot(0, [] {
            auto* answer = QApplication::activeModalWidget()->findChild<QLineEdit*>();
            QTest::keyClicks(answer, answer->echoMode() == QLineEdit::Password ? "123456" : "shown");
            QTest::keyClick(answer, Qt::Key_Return);
        });
        QCOMPARE(answerSshPrompt("Verification code:").value(), "123456");
    }
};

const Registered<SshTest> registered;

} // namespace
} // namespace wscope::ui::test

#include "ssh_test.moc"
