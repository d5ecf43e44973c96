#pragma once

#include "core/io/ssh/address.h"
#include "core/io/ssh/link.h"

#include <vector>

namespace wscope::ssh {

/// The link to a host, made anew if there is none or the last has dropped. It does not wait for the login.
std::shared_ptr<Link> linkTo(const Host& host);
/// Ends the link, if there is one, as a failure of the network would.
void disconnect(const Host& host);

/// Variables, as NAME=VALUE, for each ssh that starts from now on. A window sets SSH_ASKPASS so.
void setEnvironment(std::vector<std::string> variables);

/// True if the link broke after it had worked, so that trying again may help.
bool isDropped(const Error& error);
/// True if the host has no wscope, or one of another version.
bool lacksProgram(const Error& error);
Error seenFromHere(const Error& error, const Host& host);

/// The folder of a relocatable wscope that came with this program; empty if there is none.
std::string relocatableProgram();
/// Copies it into the user's home on the host, where later links look for it.
void copyProgramTo(const Host& host, const Job& job);

/// Lets the other side of a link read what `read` gives, for as long as the object lives, and nothing else.
class Loan {
public:
    using Read = std::function<std::string(std::uint64_t item, std::uint64_t offset, std::uint64_t size)>;

    Loan(const Host& host, Read read);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    std::uint64_t id() const { return m_id; }

private:
    std::uint64_t m_id;
};

struct ReadLoan {
    static constexpr std::string_view name = "read-loan";
    using Reply = std::string;

    std::uint64_t loan = 0;
    std::uint64_t item = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

} // namespace wscope::ssh
