#include "ui/compare/comparison_session.h"

#include "core/formats/opening/open.h"
#include "core/io/location.h"
#include "ui/base/locations.h"
#include "ui/document/document.h"

namespace wscope::ui {

/// What the measuring workers write to.
struct ComparisonSession::Shared {
    std::mutex mutex;
    ComparisonState state;

    ComparisonState copy()
    {
        const std::scoped_lock lock(mutex);
        return state;
    }

    ComparisonStatePtr summedUp()
    {
        ComparisonState result = copy();
        result.summary = summaryOf(result.comparison);
        for (const PairResult& pair : result.comparison.results) {
            ++result.counts[pair.status];
        }
        return shareLarge(std::move(result));
    }
};

namespace {

CheckpointPtr opened(const Side& side, const Job& job)
{
    return side.checkpoint ? side.checkpoint : shareLarge(openCheckpoint(side.location, {.partial = true}, job));
}

std::uint64_t remoteBytesOf(const Comparison& comparison)
{
    const bool left = isRemote(comparison.left->location);
    const bool right = isRemote(comparison.right->location);
    std::uint64_t bytes = 0;
    for (std::size_t pair = 0; (left || right) && pair < comparison.results.size(); ++pair) {
        if (comparison.results[pair].status == Status::Pending) {
            bytes += (left ? comparison.leftOf(pair)->bytes() : 0) + (right ? comparison.rightOf(pair)->bytes() : 0);
        }
    }
    return bytes;
}

} // namespace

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
    m_shared = nullptr;
    m_work = Task(
        Priority::Interactive,
        [left = m_left, right = m_right, align = m_options, tolerance, generation = ++m_generation](const Job& job) {
            const std::shared_ptr<Shared> shared = makeLarge<Shared>();
            const Comparison& comparison = shared->state.comparison =
                beginComparison(opened(left, job), opened(right, job), align, tolerance);
            shared->state.valueChanges = shareLarge(compareValues(*comparison.left, *comparison.right));
            shared->state.generation = generation;
            return std::tuple(shared, shared->summedUp(), remoteBytesOf(comparison));
        },
        [this](auto begun) {
            std::tie(m_shared, m_state, m_remoteBytes) = std::move(begun);
            m_left.checkpoint = m_state->comparison.left;
            m_right.checkpoint = m_state->comparison.right;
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
            const Snapshot& now = side->followsOriginal ? *document->original() : *document->snapshot();
            changed = std::exchange(side->checkpoint, now.checkpoint) != now.checkpoint || changed;
            side->location = document->location();
            side->edited = !now.recipe.empty();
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
    if (!m_shared) {
        restart(m_options, m_tolerance);
        return;
    }
    m_failure.reset();
    m_work = Task(
        Priority::Background,
        [shared = m_shared](const Job& job) {
            measurePairs(shared->copy().comparison, job, [&](std::size_t pair, PairResult result) {
                const std::scoped_lock lock(shared->mutex);
                shared->state.comparison.results[pair] = std::move(result);
            });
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
        Priority::Normal, [shared = m_shared](const Job&) { return shared->summedUp(); },
        [this, last](ComparisonStatePtr state) {
            m_state = std::move(state);
            emit stateChanged();
            if (last) {
                setStage(Stage::Done);
            }
        },
        [this](const Error& error) { fail(error); });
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
