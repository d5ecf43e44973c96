#pragma once

#include "ui/base/task.h"

#include <QWidget>

namespace wscope::ui {

class Banner;
class ProgressLine;

/// Runs a view's work, one piece at a time, and shows in place how it is going: progress with Cancel, or the error
/// with a way to try again. It takes no room while there is nothing to say.
class Loader : public QWidget {
    Q_OBJECT

public:
    explicit Loader(QWidget* parent = nullptr);

    /// Cancels what was running. See Task for `work` and `done`.
    template <typename Work, typename Done>
    void load(const QString& title, Work work, Done done, Priority priority = Priority::Interactive)
    {
        m_start = [this, work = std::move(work), done = std::move(done), priority] {
            const auto finished = [this, done](auto&& result) {
                clear();
                done(std::forward<decltype(result)>(result));
            };
            return Task(priority, work, finished, [this](const Error& error) { fail(error); });
        };
        m_title = title;
        restart();
    }

    /// Cancels what is running, and takes any message away.
    void clear();
    bool isLoading() const { return m_task.isRunning(); }
    Banner& banner() const { return *m_banner; }

signals:
    /// The work is taking long enough for its progress to be shown.
    void waiting();
    void failed(const wscope::Error& error);

private:
    void restart();
    void fail(const Error& error);

    std::function<Task()> m_start;
    QString m_title;
    Task m_task;
    Banner* m_banner;
    ProgressLine* m_progress;
};

} // namespace wscope::ui
