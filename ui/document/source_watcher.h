#pragma once

#include "core/base/error.h"
#include "core/checkpoint/checkpoint.h"
#include "ui/base/task.h"

#include <QTimer>

namespace wscope::ui {

/// Notices when the files of a local checkpoint are changed, replaced or removed. It polls, because the network file
/// systems that hold checkpoints send no notifications.
class SourceWatcher : public QObject {
    Q_OBJECT

public:
    explicit SourceWatcher(QObject* parent = nullptr);

    /// Null stops watching.
    void watch(CheckpointPtr checkpoint);

signals:
    /// Once for each call of watch.
    void changed(const wscope::Error& error);

private:
    void check();

    CheckpointPtr m_checkpoint;
    QTimer m_timer;
    Task m_check;
};

} // namespace wscope::ui
