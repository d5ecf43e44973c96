#pragma once

#include "core/service/comparing.h"
#include "ui/base/task.h"
#include "ui/document/page.h"

#include <QTimer>

namespace wscope::ui {

/// Opens two sides, aligns them, and measures their pairs in the background.
class ComparisonSession : public QObject {
    Q_OBJECT

public:
    enum class Stage { Opening, NeedsDownloadConsent, Measuring, Done, Stopped };

    ComparisonSession(Side left, Side right, QObject* parent);

    const Side& left() const { return m_left; }
    const Side& right() const { return m_right; }
    const AlignOptions& options() const { return m_options; }
    const Tolerance& tolerance() const { return m_tolerance; }
    /// Null until the sides are aligned.
    const ComparisonStatePtr& state() const { return m_state; }
    Stage stage() const { return m_stage; }
    const std::optional<Error>& failure() const { return m_failure; }
    std::shared_ptr<const Progress> progress() const { return m_work.progress(); }
    /// What measuring would download.
    std::uint64_t remoteBytes() const { return m_remoteBytes; }

    void restart(AlignOptions options, const Tolerance& tolerance);
    void swapSides();
    /// Takes each side that is an open document as it now stands. With `reopen`, opens the others again.
    void refreshSides(bool reopen);
    /// Goes on from where it stopped, downloading if need be.
    void resume();
    void stop();

signals:
    void stateChanged();
    void stageChanged();

private:
    void publish(bool last);
    void conclude();
    void setStage(Stage stage);
    void fail(const Error& error);

    Side m_left;
    Side m_right;
    AlignOptions m_options;
    Tolerance m_tolerance;
    std::shared_ptr<service::RunningComparison> m_running;
    ComparisonStatePtr m_state;
    Stage m_stage = Stage::Opening;
    std::optional<Error> m_failure;
    std::uint64_t m_remoteBytes = 0;
    int m_generation = 0;
    Task m_work;
    Task m_publishing;
    QTimer m_timer;
};

} // namespace wscope::ui
