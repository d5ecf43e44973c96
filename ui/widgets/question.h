#pragma once

#include <QStringList>
#include <optional>

class QWidget;

namespace wscope::ui {

/// Asks before something that cannot be undone, and returns the position of the verb that was pressed. Cancel is the
/// default, and gives nothing.
std::optional<qsizetype> ask(QWidget* parent, const QString& question, const QString& detail, const QStringList& verbs);
bool confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb);

} // namespace wscope::ui
