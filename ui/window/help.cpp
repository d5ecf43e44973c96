#include "ui/window/help.h"

#include "ui/widgets/basics.h"
#include "ui/widgets/dialog.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

using Lines = std::initializer_list<std::pair<const char*, const char*>>;

void addSection(QFormLayout& form, const QString& title, Lines lines)
{
    QLabel* label = heading(title);
    label->setContentsMargins(0, 12, 0, 2);
    form.addRow(label);
    for (const auto& [input, effect] : lines) {
        form.addRow(plainLabel(input), plainLabel(effect, Tone::Muted));
    }
}

} // namespace

void showKeysAndGestures(QWidget* parent)
{
    auto* left = new QFormLayout;
    addSection(*left, "Anywhere",
               {{"Ctrl+Tab", "the next view of what is selected"},
                {"Esc", "back to the tree"},
                {"Shift+F10", "the context menu"}});
    addSection(*left, "In the tree",
               {{"Ctrl+click, Ctrl+Space", "select several, to overlay or compare"},
                {"Esc", "select the whole checkpoint"},
                {"F2, Delete", "rename, delete"}});
    addSection(*left, "In a plot",
               {{"Wheel, + and −", "zoom"},
                {"Drag, arrows", "pan"},
                {"Double click, 0", "reset"},
                {"Right click", "save as PNG, PDF or CSV"}});
    auto* right = new QFormLayout;
    addSection(*right, "In the values",
               {{"A number", "set the selected cells"},
                {"Shift+arrows", "select a range"},
                {"Ctrl+arrows", "go to the edge"}});
    addSection(*right, "In the field for a path", {{"Ctrl+O", "choose a file"}, {"Ctrl+Shift+O", "choose a folder"}});
    addSection(*right, "In the filter",
               {{"q_proj   *.bias", "text, or a glob"},
                {"-norm", "what does not match"},
                {"dtype:bf16   shape:768x3072", "by dtype and shape"},
                {"size>100MB   params>=1M", "by size"},
                {"has:nan   std<0.01", "by what the scan found"}});

    auto* dialog = new Dialog(parent, "Keys and gestures");
    QHBoxLayout* halves = row({});
    halves->setSpacing(40);
    for (QFormLayout* half : {left, right}) {
        half->setHorizontalSpacing(20);
        half->setVerticalSpacing(5);
        halves->addLayout(half);
    }
    QPushButton* close = pushButton("Close", dialog, [dialog] { dialog->accept(); });
    QVBoxLayout* layout = column(dialog, {20, 4, 16, 12}, 12);
    layout->addLayout(halves);
    layout->addLayout(row({nullptr, close}));
    makePrimary(close);
    dialog->open();
}

void showAbout(QWidget* parent)
{
    QMessageBox::about(parent, "About Weightscope",
                       "Weightscope " WEIGHTSCOPE_VERSION "\n\nAudit, compare, convert and edit machine-learning "
                       "checkpoints.\nFree software under the GNU GPL, version 3 or later.");
}

} // namespace wscope::ui
