#include "core/base/thread_pool.h"
#include "core/io/platform/process.h"
#include "ui/window/main_window.h"
#include "ui/window/ssh_prompt.h"
#include "ui/window/workspace.h"

#include <QApplication>
#include <QCommandLineParser>
#include <cstdio>

namespace {

void describeOptions(QCommandLineParser& parser)
{
    parser.setApplicationDescription("Audit, compare, convert and edit machine-learning checkpoints.");
    parser.addPositionalArgument("PATH", "A checkpoint, any file of one, a run's folder, or a URL.", "[PATH");
    parser.addPositionalArgument("OTHER", "A second checkpoint, to compare with the first.", "[OTHER]]");
    parser.addOptions({{"select", "Select this tensor or group.", "KEY"},
                       {"view",
                        "Show this tab: overview, tensors, metadata or files; with a tensor selected, histogram, "
                        "heat-map, values, quantization, optimizer or storage.",
                        "NAME"},
                       {"sample", "Open the built-in sample run."}});
    parser.addHelpOption();
    parser.addVersionOption();
}

/// So that --help and --version work over SSH, where there is no display.
void answerWithoutDisplay(std::span<char*> arguments)
{
    for (const std::string_view argument : arguments) {
        if (argument == "--help" || argument == "-h" || argument == "--version" || argument == "-v") {
            qputenv("QT_QPA_PLATFORM", "offscreen");
        }
    }
}

} // namespace

int main(int argc, char** argv)
{
    using namespace wscope::ui;

    answerWithoutDisplay({argv, static_cast<std::size_t>(argc)});
    const QApplication application(argc, argv);
    wscope::setThreadCount(wscope::usableCores());
    setUpApplication();
    if (isSshPrompt()) {
        const std::optional<QString> answer = answerSshPrompt(QApplication::arguments().value(1));
        return answer && std::puts(qUtf8Printable(*answer)) >= 0 ? 0 : 1;
    }
    takeSshPrompts();
    QCommandLineParser parser;
    describeOptions(parser);
    parser.process(application);
    const QStringList paths = parser.positionalArguments();
    if (paths.size() > 2) {
        std::fputs("weightscope: give one path to open, or two to compare\n", stderr);
        return 2;
    }

    MainWindow window;
    const Landing landing{parser.value("select").toStdString(), parser.value("view")};
    if (parser.isSet("sample")) {
        window.workspace().openSample(landing);
    }
    if (paths.size() == 1) {
        window.workspace().open(paths[0].toStdString(), landing);
    } else if (paths.size() == 2) {
        window.workspace().compare({.location = paths[0].toStdString()}, {.location = paths[1].toStdString()}, landing);
    }
    window.show();
    return QApplication::exec();
}
