#pragma once

#include "core/io/location.h"
#include "ui/widgets/form_dialog.h"

class QListWidget;

namespace wscope::ui {

class Loader;
class Workspace;

/// Chooses a host from the user's ssh config, and browses its folders.
class RemoteDialog : public FormDialog {
    Q_OBJECT

public:
    explicit RemoteDialog(Workspace& workspace);

private:
    std::string folder() const;
    void browse();
    void showEntries(const std::vector<Entry>& entries);

    QComboBox* m_host;
    QLineEdit* m_path;
    Loader* m_loader;
    QListWidget* m_entries;
};

/// After a failure to reach wscope on a host, adds a button that copies this one there and then calls `done`.
void offerToCopyProgram(Loader& loader, const Error& error, const std::function<void()>& done);

} // namespace wscope::ui
