#pragma once

#include "core/base/job.h"

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace wscope::ui {

/// A bar with the stage, rate and time left of a job, which it polls, and a button to cancel it.
class ProgressLine : public QWidget {
    Q_OBJECT

public:
    explicit ProgressLine(QWidget* parent = nullptr);

    /// Appears only if the work lasts long enough to be noticed. `title` stands in until a stage has a name.
    void follow(std::shared_ptr<const Progress> progress, const QString& title);
    void showNow();
    void finish();

signals:
    void appeared();
    void cancelRequested();

private:
    std::shared_ptr<const Progress> m_progress;
    QString m_title;
    QLabel* m_label;
    QProgressBar* m_bar;
    QTimer m_timer;
};

} // namespace wscope::ui
