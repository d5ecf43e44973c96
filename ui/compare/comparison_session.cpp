#include "ui/compare/comparison_session.h"

#include "ui/base/locations.h"
#include "ui/document/document.h"

namespace wscope::ui {

ComparisonSession::ComparisonSession(Side left, Side right, QObject* parent)
    : QObject(parent), m_left(std::move(left)), m_right(std::move(right))
{
    for (Side* side : {&m_left, &m_right}) {
        side->location = fullLocation(side->location);
    }
    m_timer.setInterval(400);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        if (!m_publishing.isRunning()) {
            publish(false);
        }
    });
    restart({.leftRoot = m_left.root, .rightRoot = m_right.root}, {});
}

void ComparisonSession::restart(AlignOptions options, const Tolerance& tolerance)
{
    m_options = std::move(options);
    m_tolerance = tolerance;
    m_failure.reset();
    m_publishing = {};
    m_running = nullptr;
    const ComparisonRequest request{.left = {m_left.location, m_left.checkpoint},
                                    .right = {m_right.location, m_right.checkpoint},
                                    .align = m_options,
                                    .tolerance = tolerance,
                                    .generation = ++m_generation};
    m_work = Task(
        Priority::Interactive,
        [request](const Job& job) {
            const auto running = makeLarge<service::RunningComparison>(request, job);
            const ComparisonStatePtr state = running->state();
            return std::tuple(running, state, service::bytesToDownload(state->comparison));
        },
        [this](auto begun) {
            std::tie(m_running, m_state, m_remoteBytes) = std::move(begun);
            m_left.checkpoint = m_running->leftAsStored();
            m_right.checkpoint = m_running->rightAsStored();
            emit stateChanged();
            if (m_remoteBytes > 0) {
                setStage(Stage::NeedsDownloadConsent);
            } else {
                resume();
            }
        },
        [this](const Error& error) { fail(error); });
    setStage(Stage::Opening);
}

void ComparisonSession::swapSides()
{
    std::swap(m_left, m_right);
    // A rename rule cannot be run backwards, so the rules go.
    restart({.leftRoot = m_options.rightRoot, .rightRoot = m_options.leftRoot}, m_tolerance);
}

void ComparisonSession::refreshSides(bool reopen)
{
    bool changed = reopen;
    for (Side* side : {&m_left, &m_right}) {
        if (const auto* document = qobject_cast<const Document*>(side->document.data())) {
            const CheckpointPtr now = side->followsOriginal ? document->original() : document->snapshot()->checkpoint;
            changed = std::exchange(side->checkpoint, now) != now || changed;
            side->location = document->location();
            side->edited = !side->followsOriginal && document->isEdited();
        } else if (reopen) {
            side->checkpoint = nullptr;
            side->edited = false;
        }
    }
    if (changed) {
        restart(m_options, m_tolerance);
    }
}

void ComparisonSession::resume()
{
    if (!m_running) {
        restart(m_options, m_tolerance);
        return;
    }
    m_failure.reset();
    m_work = Task(
        Priority::Background,
        [running = m_running](const Job& job) {
            running->measure(job);
            return true;
        },
        [this](bool) { publish(true); }, [this](const Error& error) { fail(error); });
    setStage(Stage::Measuring);
}

void ComparisonSession::stop()
{
    m_work = {};
    setStage(Stage::Stopped);
}

void ComparisonSession::publish(bool last)
{
    m_publishing = Task(
        Priority::Normal, [running = m_running](const Job&) { return running->state(); },
        [this, last](ComparisonStatePtr state) {
            m_state = std::move(state);
            emit stateChanged();
            if (last) {
                setStage(Stage::Done);
                conclude();
            }
        },
        [this](const Error& error) { fail(error); });
}

void ComparisonSession::conclude()
{
    m_work = Task(
        Priority::Background,
        [running = m_running](const Job& job) {
            running->conclude(job);
            return true;
        },
        [this](bool) { publish(false); }, [this](const Error& error) { fail(error); });
}

void ComparisonSession::setStage(Stage stage)
{
    m_stage = stage;
    if (stage == Stage::Measuring) {
        m_timer.start();
    } else {
        m_timer.stop();
    }
    emit stageChanged();
}

void ComparisonSession::fail(const Error& error)
{
    m_failure = error;
    setStage(Stage::Stopped);
}

} // namespace wscope::ui
