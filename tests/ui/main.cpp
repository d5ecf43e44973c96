#include "tests/ui/driver/driver.h"
#include "tests/ui/suites.h"

#include <QApplication>
#include <QtTest>

/// Usage: ui_tests [SUITE] [Qt Test options and functions]
int main(int argc, char** argv)
{
    using namespace wscope::ui;

    const test::Sandbox sandbox;
    const QApplication application(argc, argv);
    setUpApplication();
    QStringList arguments = QApplication::arguments();
    const QString only = arguments.value(1).endsWith("Test") ? arguments.takeAt(1) : QString();
    int ran = 0;
    int failures = 0;
    for (const test::MakeSuite& make : test::suites()) {
        if (const auto suite = make(); QString(suite->metaObject()->className()).endsWith(only)) {
            failures += QTest::qExec(suite.get(), arguments);
            ++ran;
        }
    }
    return ran > 0 && failures == 0 ? 0 : 1;
}
