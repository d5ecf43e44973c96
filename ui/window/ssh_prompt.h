#pragma once

#include <QString>
#include <optional>

namespace wscope::ui {

/// Has ssh start this program again for each password, second factor or new host key.
void takeSshPrompts();
/// True in a program that ssh has started so.
bool isSshPrompt();
/// Shows ssh's question. Nothing if the user declines.
std::optional<QString> answerSshPrompt(const QString& question);

} // namespace wscope::ui
