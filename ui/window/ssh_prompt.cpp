#include "ui/window/ssh_prompt.h"

#include "core/io/platform/process.h"
#include "core/io/ssh/connection.h"
#include "ui/widgets/basics.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QVBoxLayout>

namespace wscope::ui {

void takeSshPrompts()
{
    ssh::setEnvironment({"SSH_ASKPASS=" + ownExecutable(), "SSH_ASKPASS_REQUIRE=force", "WEIGHTSCOPE_SSH_PROMPT=1"});
}

bool isSshPrompt()
{
    return qEnvironmentVariableIsSet("WEIGHTSCOPE_SSH_PROMPT");
}

std::optional<QString> answerSshPrompt(const QString& question)
{
    const bool isYesOrNo = question.contains("(yes/no") || qEnvironmentVariable("SSH_ASKPASS_PROMPT") == "confirm";
    QDialog dialog;
    dialog.setWindowTitle("Weightscope: ssh asks");
    dialog.setMinimumWidth(480);
    auto* answer = new QLineEdit(isYesOrNo ? "yes" : "");
    answer->setAccessibleName("Answer");
    answer->setEchoMode(QLineEdit::Password);
    auto* buttons = new QDialogButtonBox(isYesOrNo ? QDialogButtonBox::No | QDialogButtonBox::Yes
                                                   : QDialogButtonBox::Cancel | QDialogButtonBox::Ok);
    auto* layout = new QVBoxLayout(&dialog);
    layout->addWidget(paragraph(question.trimmed()));
    layout->addWidget(answer);
    layout->addWidget(buttons);
    answer->setHidden(isYesOrNo || qEnvironmentVariable("SSH_ASKPASS_PROMPT") == "none");
    QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
    return dialog.exec() == QDialog::Accepted ? std::optional(answer->text()) : std::nullopt;
}

} // namespace wscope::ui
