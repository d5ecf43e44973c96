#pragma once

#include "core/base/error.h"
#include "core/base/job.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

namespace wscope::ssh {

/// The first line that `wscope serve` writes. Raise the number when the frames change.
constexpr std::string_view greeting = "wscope-serve 1\n";
constexpr std::uint32_t largestFrame = 256 << 20;

class Link;

/// What a handler knows of the call that it answers.
struct Caller {
    Link& link;
    const Job& job;
    /// Sends a piece of the answer ahead of the rest. Any thread may call it.
    std::function<void(std::string_view)> sendPart;
};

using Handler = std::function<std::string(std::string_view request, const Caller& caller)>;
using Handlers = std::map<std::string, Handler, std::less<>>;

/// Calls in both directions over one stream of bytes. Any number run at once, each with its progress and Cancel.
class Link : public std::enable_shared_from_this<Link> {
public:
    /// Both return false at the end of the stream.
    struct Stream {
        std::function<bool(std::span<char>)> readAll;
        std::function<bool(std::string_view)> writeAll;
    };

    Link(Stream stream, Handlers handlers);

    /// Reads frames until the stream ends. Throws if they make no sense.
    void run();
    /// Fails each call that waits, and each later one, and cancels those that are being answered.
    void close(const Error& why);
    bool isClosed() const;

    /// `onPart` is called on this thread. A call that writes files waits a while for the other side to clean up after
    /// a Cancel.
    std::string call(std::string_view name, std::string_view request, const Job& job,
                     const std::function<void(std::string_view)>& onPart, bool writesFiles);

private:
    enum class Kind : std::uint8_t { Request, Cancel, Progress, Part, Reply, Failure };

    struct Frame {
        Kind kind;
        std::string payload;
    };

    struct Answering {
        std::stop_source stop;
        Progress progress;
        std::string reported;
    };

    void send(Kind kind, std::uint64_t id, std::string_view payload);
    void receive(Kind kind, std::uint64_t id, std::string payload);
    void answer(std::uint64_t id, const std::string& payload, Answering& answering);
    void reportProgress(const std::stop_token& done);
    /// Nothing once the job is stopped.
    std::optional<Frame> nextFrame(std::uint64_t id, const std::stop_token& stop);
    void awaitEnd(std::uint64_t id);
    void forget(std::uint64_t id);

    Stream m_stream;
    Handlers m_handlers;
    std::mutex m_writing;

    mutable std::mutex m_mutex;
    std::condition_variable_any m_changed;
    std::optional<Error> m_closed;
    std::uint64_t m_lastId = 0;
    std::map<std::uint64_t, std::deque<Frame>> m_waiting;
    std::uint64_t m_queuedBytes = 0;
    std::map<std::uint64_t, std::shared_ptr<Answering>> m_answering;
};

/// For a peer that speaks another protocol, or lacks a call.
Error otherVersionError(std::string where);

} // namespace wscope::ssh
