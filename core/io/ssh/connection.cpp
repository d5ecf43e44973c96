#include "core/io/ssh/connection.h"

#include "core/base/text.h"
#include "core/io/input_errors.h"
#include "core/io/platform/child_process.h"
#include "core/io/ssh/calls.h"

#include <fmt/format.h>
#include <thread>

namespace wscope::ssh {
namespace {

constexpr std::string_view homeFolder = ".local/share/weightscope/wscope";
constexpr std::string_view droppedCause = "the link dropped";
constexpr std::string_view absentCause = "wscope was not found there";

struct Connection {
    std::shared_ptr<ChildProcess> ssh;
    std::shared_ptr<Link> link;
};

struct Connections {
    std::mutex mutex;
    std::vector<std::string> environment;
    std::map<std::string, Connection> byOrigin;
    std::uint64_t lastLoan = 0;
    std::map<std::uint64_t, std::pair<Host, Loan::Read>> loans;
};

/// It is never destroyed, since threads may still read from a link while the program exits.
Connections& connections()
{
    static auto* all = new Connections;
    return *all;
}

std::string variable(const char* name, std::string_view usual = {})
{
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : std::string(usual);
}

/// As in git, the user's command may have options of its own. Ctrl-C must reach the job there before ssh ends.
std::vector<std::string> sshWords(const Host& host, const std::string& command, const std::string& feeder = {})
{
    const std::string script = fmt::format(R"(trap '' INT; {}{} "$@")", feeder, variable("WSCOPE_SSH_COMMAND", "ssh"));
    std::vector<std::string> words{"/bin/sh", "-c", script, "ssh", "-T", "-o", "ServerAliveInterval=15"};
    if (!host.port.empty()) {
        words.insert(words.end(), {"-p", host.port});
    }
    words.insert(words.end(), {replaceAll(replaceAll(host.name, "[", ""), "]", ""), command});
    return words;
}

std::string serveCommand()
{
    const std::string named = variable("WSCOPE_REMOTE_COMMAND");
    return named.empty() ? fmt::format("wscope serve || {}/wscope serve", homeFolder) : named + " serve";
}

/// A login script may print before it. Empty if the stream ends first.
std::string readGreeting(const ChildProcess& ssh)
{
    constexpr std::size_t mostNoise = 1 << 16;
    const std::string_view start = greeting.substr(0, greeting.find(' ') + 1);
    std::string seen;
    for (char next = 0; seen.size() < mostNoise && ssh.readAll({&next, 1});) {
        seen += next;
        if (const std::size_t found = next == '\n' ? seen.rfind(start) : std::string::npos;
            found != std::string::npos) {
            return seen.substr(found);
        }
    }
    return {};
}

Error whyEnded(const ChildProcess& ssh, const Host& host, bool hasWorked)
{
    const ChildProcess::End end = ssh.wait();
    const std::string said = end.lastError.empty() ? "" : fmt::format(" ({})", printable(end.lastError));
    if (hasWorked) {
        return {ErrorKind::Io, host.origin(), std::string(droppedCause) + said,
                "try again to reconnect; an export carries on with --resume"};
    }
    if (contains(end.errors, "wscope: ") && contains(end.errors, "--help")) {
        return otherVersionError(host.origin());
    }
    constexpr int sshFailed = 255;
    if (end.status != sshFailed && (contains(end.errors, "wscope") || !variable("WSCOPE_REMOTE_COMMAND").empty())) {
        return {ErrorKind::Unsupported, host.origin(), std::string(absentCause) + said,
                fmt::format("put it on the PATH there or in ~/{}, or name it in WSCOPE_REMOTE_COMMAND", homeFolder)};
    }
    return {ErrorKind::Io, host.origin(), "ssh did not connect" + said, "check that ssh reaches it from a terminal"};
}

void follow(const Connection& connection, const Host& host)
{
    const std::string line = readGreeting(*connection.ssh);
    std::optional<Error> failure;
    if (line == greeting) {
        try {
            connection.link->run();
        } catch (const std::exception&) {
            failure = currentError();
        }
    } else if (!line.empty()) {
        failure = otherVersionError(host.origin());
    }
    connection.ssh->hangUp();
    if (failure) {
        connection.link->close(*failure);
        connection.ssh->wait();
    } else {
        connection.link->close(whyEnded(*connection.ssh, host, !line.empty()));
    }
}

std::string readLoan(const Host& host, const ReadLoan& call)
{
    constexpr std::uint64_t longestRead = 16 << 20;
    std::unique_lock lock(connections().mutex);
    const auto found = connections().loans.find(call.loan);
    wire::require(found != connections().loans.end() && found->second.first == host && call.size <= longestRead);
    const Loan::Read read = found->second.second;
    lock.unlock();
    return read(call.item, call.offset, call.size);
}

} // namespace

std::shared_ptr<Link> linkTo(const Host& host)
{
    const std::scoped_lock lock(connections().mutex);
    Connection& connection = connections().byOrigin[host.origin()];
    if (!connection.link || connection.link->isClosed()) {
        const auto ssh = std::make_shared<ChildProcess>(sshWords(host, serveCommand()), connections().environment);
        const Handler lend = [host](std::string_view request, const Caller&) {
            return wire::encode(readLoan(host, wire::decode<ReadLoan>(request)));
        };
        const Link::Stream stream{[ssh](std::span<char> out) { return ssh->readAll(out); },
                                  [ssh](std::string_view bytes) { return ssh->writeAll(bytes); }};
        connection = {ssh, std::make_shared<Link>(stream, Handlers{{nameOnWire<ReadLoan>(), lend}})};
        std::thread(follow, connection, host).detach();
    }
    return connection.link;
}

void disconnect(const Host& host)
{
    const std::scoped_lock lock(connections().mutex);
    if (const auto found = connections().byOrigin.extract(host.origin())) {
        found.mapped().ssh->hangUp();
    }
}

void setEnvironment(std::vector<std::string> variables)
{
    const std::scoped_lock lock(connections().mutex);
    connections().environment = std::move(variables);
}

bool isDropped(const Error& error)
{
    return error.kind() == ErrorKind::Io && error.cause().starts_with(droppedCause);
}

bool lacksProgram(const Error& error)
{
    return error.cause().starts_with(absentCause) || error.cause() == otherVersionError({}).cause();
}

Error seenFromHere(const Error& error, const Host& host)
{
    const std::string& where = error.where();
    if (where.empty() && lacksProgram(error)) {
        return otherVersionError(host.origin());
    }
    const bool isPath = where.starts_with('/') || where.starts_with("~/");
    return {error.kind(), isPath ? host.locationOf(where) : where, error.cause(), error.remedy()};
}

std::string relocatableProgram()
{
    return variable("WSCOPE_RELOCATABLE");
}

void copyProgramTo(const Host& host, const Job& job)
{
    const std::string unpack = fmt::format("mkdir -p {0} && tar -xzf - -C {0} && {0}/wscope --version", homeFolder);
    std::unique_lock lock(connections().mutex);
    const ChildProcess ssh(sshWords(host, unpack, R"(tar -czf - -C "$WSCOPE_RELOCATABLE" . | )"),
                           connections().environment);
    lock.unlock();
    const std::stop_callback cancelling(job.stop, [&] { ssh.terminate(); });
    for (char next = 0; ssh.readAll({&next, 1});) {
    }
    const ChildProcess::End end = ssh.wait();
    job.throwIfStopped();
    if (end.status != 0) {
        throw Error(ErrorKind::Io, host.origin(), fmt::format("the copy failed ({})", printable(end.lastError)),
                    "check the room in your home there, and that it has the same kind of processor");
    }
    disconnect(host);
}

Loan::Loan(const Host& host, Read read)
{
    const std::scoped_lock lock(connections().mutex);
    m_id = ++connections().lastLoan;
    connections().loans.emplace(m_id, std::pair(host, std::move(read)));
}

Loan::~Loan()
{
    const std::scoped_lock lock(connections().mutex);
    connections().loans.erase(m_id);
}

} // namespace wscope::ssh
