#include "core/io/ssh/link.h"

#include "core/io/input_errors.h"
#include "core/io/ssh/wire.h"

#include <thread>

namespace wscope {

template <>
struct wire::Last<Priority> : Is<Priority::Interactive> {};

namespace ssh {
namespace {

constexpr std::size_t mostCallsAtOnce = 512;
/// The reading stops while this much waits for slow callers.
constexpr std::uint64_t mostQueuedBytes = 64 << 20;

/// A frame starts with its size in four bytes, its kind in one and its call in seven, the lowest first.
constexpr std::size_t headerBytes = 12;

std::uint64_t numberIn(std::span<const char> bytes)
{
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        number |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << (8 * i);
    }
    return number;
}

void append(std::string& bytes, std::uint64_t number, int count)
{
    for (int i = 0; i < count; ++i) {
        bytes.push_back(static_cast<char>(number >> (8 * i)));
    }
}

struct Request {
    std::string name;
    Priority priority = Priority::Normal;
    std::string arguments;
};

struct Report {
    std::string stage;
    std::uint64_t done = 0;
    std::uint64_t total = 0;
};

void follow(const Report& report, Report& last, const Job& job)
{
    if (report.stage != last.stage || report.total != last.total || report.done < last.done) {
        job.beginStage(report.stage, report.total);
        last.done = 0;
    }
    job.advance(report.done - last.done);
    last = report;
}

} // namespace

Link::Link(Stream stream, Handlers handlers) : m_stream(std::move(stream)), m_handlers(std::move(handlers)) {}

void Link::send(Kind kind, std::uint64_t id, std::string_view payload)
{
    if (payload.size() > largestFrame) {
        throw Error(ErrorKind::TooLarge, "", "the result is too large to send over SSH",
                    "ask for fewer tensors or steps");
    }
    std::string frame;
    append(frame, payload.size(), 4);
    append(frame, static_cast<std::uint64_t>(kind), 1);
    append(frame, id, 7);
    frame += payload;
    // If this fails the stream has ended, and run() will find that out.
    const std::scoped_lock lock(m_writing);
    m_stream.writeAll(frame);
}

void Link::run()
{
    const std::jthread reporter([this](const std::stop_token& done) { reportProgress(done); });
    for (std::array<char, headerBytes> header{}; m_stream.readAll(header);) {
        const std::uint64_t size = numberIn(std::span(header).first(4));
        const auto kind = static_cast<Kind>(header[4]);
        wire::require(kind <= Kind::Failure);
        if (size > largestFrame) {
            throw pastLimit({}, "bytes in a message", largestFrame);
        }
        // Memory is taken as the bytes come, and not on the word of the header.
        std::string payload;
        while (payload.size() < size) {
            const std::size_t had = payload.size();
            payload.resize(std::min<std::size_t>(size, 2 * had + (1 << 20)));
            if (!m_stream.readAll(std::span(payload).subspan(had))) {
                return;
            }
        }
        receive(kind, numberIn(std::span(header).subspan(5)), std::move(payload));
    }
}

void Link::receive(Kind kind, std::uint64_t id, std::string payload)
{
    std::unique_lock lock(m_mutex);
    if (kind == Kind::Request) {
        wire::require(m_answering.size() < mostCallsAtOnce && !m_answering.contains(id));
        const auto answering = m_answering[id] = std::make_shared<Answering>();
        std::thread([self = shared_from_this(), id, request = std::move(payload), answering] {
            self->answer(id, request, *answering);
        }).detach();
    } else if (kind == Kind::Cancel) {
        if (const auto found = m_answering.find(id); found != m_answering.end()) {
            found->second->stop.request_stop();
        }
    } else {
        m_changed.wait(lock, [&] { return m_queuedBytes < mostQueuedBytes; });
        if (const auto found = m_waiting.find(id); found != m_waiting.end()) {
            m_queuedBytes += headerBytes + payload.size();
            found->second.push_back({kind, std::move(payload)});
            m_changed.notify_all();
        }
    }
}

void Link::answer(std::uint64_t id, const std::string& payload, Answering& answering)
{
    try {
        const auto request = wire::decode<Request>(payload);
        const auto handler = m_handlers.find(request.name);
        if (handler == m_handlers.end()) {
            throw otherVersionError("");
        }
        const Job job{answering.stop.get_token(), &answering.progress, request.priority};
        const JobScope scope(job);
        const auto sendPart = [&](std::string_view part) { send(Kind::Part, id, part); };
        send(Kind::Reply, id, handler->second(request.arguments, {*this, job, sendPart}));
    } catch (const std::exception&) {
        send(Kind::Failure, id, wire::encode(currentError()));
    }
    const std::scoped_lock lock(m_mutex);
    m_answering.erase(id);
}

void Link::reportProgress(const std::stop_token& done)
{
    std::condition_variable_any never;
    std::unique_lock lock(m_mutex);
    while (!never.wait_for(lock, done, std::chrono::milliseconds(200), [&] { return done.stop_requested(); })) {
        const auto all = m_answering;
        lock.unlock();
        for (const auto& [id, answering] : all) {
            const Progress::Status status = answering->progress.read();
            const std::string report = wire::encode(Report{status.stage, status.doneBytes, status.totalBytes});
            if (status.totalBytes > 0 && std::exchange(answering->reported, report) != report) {
                send(Kind::Progress, id, report);
            }
        }
        lock.lock();
    }
}

void Link::close(const Error& why)
{
    const std::scoped_lock lock(m_mutex);
    m_closed = why;
    for (const auto& [id, answering] : m_answering) {
        answering->stop.request_stop();
    }
    m_changed.notify_all();
}

bool Link::isClosed() const
{
    const std::scoped_lock lock(m_mutex);
    return m_closed.has_value();
}

std::optional<Link::Frame> Link::nextFrame(std::uint64_t id, const std::stop_token& stop)
{
    std::unique_lock lock(m_mutex);
    std::deque<Frame>& frames = m_waiting.at(id);
    if (!m_changed.wait(lock, stop, [&] { return !frames.empty() || m_closed; }) || stop.stop_requested()) {
        return std::nullopt;
    }
    if (frames.empty()) {
        throw Error(*m_closed);
    }
    Frame frame = std::move(frames.front());
    frames.pop_front();
    m_queuedBytes -= headerBytes + frame.payload.size();
    m_changed.notify_all();
    return frame;
}

void Link::awaitEnd(std::uint64_t id)
{
    std::unique_lock lock(m_mutex);
    const std::deque<Frame>& frames = m_waiting.at(id);
    m_changed.wait_for(lock, std::chrono::seconds(10), [&] {
        return m_closed || std::ranges::any_of(frames, [](const Frame& frame) { return frame.kind >= Kind::Reply; });
    });
}

void Link::forget(std::uint64_t id)
{
    const std::scoped_lock lock(m_mutex);
    for (const Frame& frame : m_waiting.at(id)) {
        m_queuedBytes -= headerBytes + frame.payload.size();
    }
    m_waiting.erase(id);
    m_changed.notify_all();
}

std::string Link::call(std::string_view name, std::string_view request, const Job& job,
                       const std::function<void(std::string_view)>& onPart, bool writesFiles)
{
    std::unique_lock lock(m_mutex);
    const std::uint64_t id = ++m_lastId;
    m_waiting[id];
    lock.unlock();
    std::optional<Frame> frame;
    try {
        send(Kind::Request, id, wire::encode(Request{std::string(name), job.priority, std::string(request)}));
        Report last;
        while ((frame = nextFrame(id, job.stop)) && frame->kind < Kind::Reply) {
            if (frame->kind == Kind::Progress) {
                follow(wire::decode<Report>(frame->payload), last, job);
            } else {
                onPart(frame->payload);
            }
        }
        if (!frame) {
            job.throwIfStopped();
        }
    } catch (const std::exception&) {
        send(Kind::Cancel, id, {});
        if (writesFiles) {
            awaitEnd(id);
        }
        forget(id);
        throw;
    }
    forget(id);
    if (frame->kind == Kind::Failure) {
        throw wire::decode<Error>(frame->payload);
    }
    return std::move(frame->payload);
}

Error otherVersionError(std::string where)
{
    return {ErrorKind::Unsupported, std::move(where), "the wscope there is of another version",
            "install this version there, or name it in WSCOPE_REMOTE_COMMAND"};
}

} // namespace ssh
} // namespace wscope
