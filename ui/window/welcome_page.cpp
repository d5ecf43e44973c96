#include "ui/window/welcome_page.h"

#include "ui/base/icons.h"
#include "ui/base/locations.h"
#include "ui/base/recent.h"
#include "ui/base/text.h"
#include "ui/widgets/basics.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

QPushButton* buttonFor(QAction* action)
{
    QPushButton* button = pushButton(" " + action->text().remove('&'), action, [action] { action->trigger(); });
    button->setIcon(action->icon());
    button->setMinimumHeight(32);
    return button;
}

QWidget* masthead()
{
    auto* logo = new QLabel;
    logo->setPixmap(icon("weightscope").pixmap(56));
    QVBoxLayout* words = column(nullptr, {6, 0, 0, 0}, 2);
    words->addWidget(heading("Weightscope", 2.1));
    words->addWidget(plainLabel("Audit, compare, convert and edit machine-learning checkpoints", Tone::Muted));
    auto* widget = new QWidget;
    QHBoxLayout* layout = row({logo}, {0, 0, 0, 8});
    layout->addLayout(words, 1);
    widget->setLayout(layout);
    return widget;
}

QWidget* dropTarget(const QList<QAction*>& openers)
{
    auto* target = new QFrame;
    target->setObjectName("dropTarget");
    QVBoxLayout* layout = column(target, {20, 26, 20, 26}, 8);
    layout->addWidget(heading("Drop a checkpoint here, or two to compare them", 1.15), 0, Qt::AlignCenter);
    layout->addWidget(
        plainLabel("safetensors · Hugging Face · PyTorch · DCP · DeepSpeed ZeRO · GGUF · NumPy", Tone::Muted), 0,
        Qt::AlignCenter);
    QHBoxLayout* buttons = row({nullptr, nullptr}, {0, 10, 0, 0});
    for (QAction* opener : openers) {
        buttons->insertWidget(buttons->count() - 1, buttonFor(opener));
    }
    layout->addLayout(buttons);
    return target;
}

} // namespace

WelcomePage::WelcomePage(const QList<QAction*>& openers, QAction* sample)
{
    auto* invitation = new QWidget;
    QHBoxLayout* line = row({buttonFor(sample)});
    line->addSpacing(4);
    line->addWidget(paragraph("A tiny transformer at four steps of training, with faults planted in the last for "
                              "you to find.",
                              Tone::Muted),
                    1);
    invitation->setLayout(line);
    auto* recent = new QWidget;
    m_recent = column(recent, {0, 8, 0, 0}, 2);
    centreIn(this, 600, {masthead(), dropTarget(openers), invitation, recent});
    setFocusProxy(findChild<QFrame*>("dropTarget")->findChild<QPushButton*>());
}

void WelcomePage::showEvent(QShowEvent*)
{
    constexpr int mostShown = 6;
    clearLayout(*m_recent);
    const std::vector<std::string> locations = recentLocations();
    if (!locations.empty()) {
        m_recent->addWidget(heading("Recent"));
    }
    for (const std::string& location : locations | std::views::take(mostShown)) {
        const QString title = fontMetrics().elidedText(oneLine(titleOf(location)), Qt::ElideMiddle, 280);
        QPushButton* name =
            pushButton(withoutMnemonic(title), this, [this, location] { emit openRequested(location, {}); });
        name->setObjectName("recent");
        name->setCursor(Qt::PointingHandCursor);

        auto* path = new ElidedLabel(Tone::Muted);
        path->setText(shortLocation(location));
        path->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
        auto* line = new QWidget;
        line->setLayout(row({name, path}));
        m_recent->addWidget(line);
    }
}

} // namespace wscope::ui
