#pragma once

#include <stdexcept>
#include <string>

namespace wscope {

enum class ErrorKind {
    Missing,            // a file that should be there is not
    Truncated,          // a file ends early
    Malformed,          // content contradicts its format
    Unsupported,        // recognised, but beyond what we read or write
    TooLarge,           // past a limit in limits.h
    SeveralCheckpoints, // the folder holds a choice; see findCheckpoints
    Changed,            // a source changed while it was open
    Io,                 // the system or a server refused
    Invalid,            // the request cannot be met as asked
    Exists,             // the output is already there
    Overflow,           // a value does not fit the target dtype
    Cancelled,
};

/// The one exception that core throws: where, what went wrong, and what to do about it.
class Error : public std::runtime_error {
public:
    /// `cause` and `remedy` are clauses in lower case with no full stop. `where` and `remedy` may be empty.
    Error(ErrorKind kind, std::string where, std::string cause, std::string remedy = {});

    ErrorKind kind() const { return m_kind; }
    const std::string& where() const { return m_where; }
    const std::string& cause() const { return m_cause; }
    const std::string& remedy() const { return m_remedy; }

private:
    ErrorKind m_kind;
    std::string m_where;
    std::string m_cause;
    std::string m_remedy;
};

/// The exception being handled, as an Error. Call it inside a catch block, where a job or command ends.
Error currentError();

} // namespace wscope
