#pragma once

#include "core/base/job.h"

#include <QString>
#include <functional>

class QWidget;

namespace wscope::ui {

/// Where a report, plot or recipe was last saved.
QString saveFolder();
/// Asks where to save, starting in that folder. Empty if the user declines.
QString askSavePath(QWidget* parent, const QString& suggestedName, const QString& filter);
/// Replaces the file in one step, or throws.
void writeWholeFile(const QString& path, std::string_view content);

using MakeContent = std::function<std::string(const Job&)>;

/// Makes and writes the content as a job of the window that holds `origin`.
void saveTo(QWidget* origin, const QString& path, MakeContent make);
/// Asks for a path first.
void saveAs(QWidget* origin, const QString& suggestedName, const QString& filter, MakeContent make);

} // namespace wscope::ui
