#include "core/base/error.h"

#include <filesystem>
#include <new>

namespace wscope {
namespace {

std::string sentence(const std::string& where, const std::string& cause, const std::string& remedy)
{
    return (where.empty() ? "" : where + ": ") + cause + (remedy.empty() ? "" : "; " + remedy);
}

} // namespace

Error::Error(ErrorKind kind, std::string where, std::string cause, std::string remedy)
    : std::runtime_error(sentence(where, cause, remedy)), m_kind(kind), m_where(std::move(where)),
      m_cause(std::move(cause)), m_remedy(std::move(remedy))
{
}

Error currentError()
{
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::TooLarge, "", "out of memory", "close other programs, or select fewer tensors"};
    } catch (const std::filesystem::filesystem_error& error) {
        return {ErrorKind::Io, error.path1().string(), error.code().message(), "check the path and its permissions"};
    } catch (const std::exception& error) {
        return {ErrorKind::Invalid, "", std::string("internal error: ") + error.what(), "please report it"};
    }
}

} // namespace wscope
