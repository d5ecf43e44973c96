#include "core/analysis/audit/checks.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

/// Modules and callables that start processes, reach the network, touch files or evaluate code.
constexpr std::string_view dangerous =
    "os posix nt subprocess _posixsubprocess commands popen2 pty platform sys shutil ctypes _ctypes cffi signal "
    "multiprocessing asyncio threading _thread concurrent.futures "
    "socket _socket ssl urllib.request urllib2 urllib3 http httplib httpx requests aiohttp ftplib smtplib telnetlib "
    "xmlrpc webbrowser paramiko "
    "builtins.eval builtins.exec builtins.execfile builtins.compile builtins.open builtins.file builtins.apply "
    "builtins.__import__ builtins.breakpoint builtins.globals io.open _io.open io.FileIO _io.FileIO "
    "runpy importlib imp pkgutil zipimport code codeop pdb bdb timeit trace profile cProfile pydoc doctest idlelib "
    "pip ensurepip venv distutils setuptools marshal types.CodeType types.FunctionType "
    "pickle.loads pickle.load _pickle.loads _pickle.load cPickle dill.loads dill._dill.loads dill._dill._create_code "
    "dill._dill._import_module cloudpickle.cloudpickle._make_function cloudpickle.cloudpickle.subimport "
    "yaml.unsafe_load yaml.load joblib.load numpy.load numpy.testing numpy.f2py pandas.read_pickle "
    "torch.hub torch.load torch.serialization.load torch.utils.collect_env torch.utils.cpp_extension";

/// Plain data that happens to live in those modules.
constexpr auto harmless = std::to_array<std::string_view>({"os.PathLike", "os.stat_result", "os.terminal_size",
                                                           "posix.stat_result", "posix.times_result", "signal.Signals",
                                                           "http.HTTPStatus", "sys.intern", "platform.uname_result"});

} // namespace

void dangerousGlobals(Subject& subject)
{
    const std::vector<std::string_view> names = split(dangerous, ' ');
    std::vector<std::string> found;
    for (const std::string& global : subject.checkpoint.pickleGlobals) {
        const std::string name =
            replaceAll(replaceAll(global, "__builtins__.", "builtins."), "__builtin__.", "builtins.");
        // Protocol 4 follows dots, so "torch.os.system" reaches the same callable.
        const auto reaches = [&](std::string_view listed) {
            const bool viaAnother =
                (listed == "os" || listed == "subprocess" || listed == "sys" || listed.starts_with("builtins.")) &&
                contains(name + ".", fmt::format(".{}.", listed));
            return isUnder(name, listed) || viaAnother;
        };
        if (std::ranges::any_of(names, reaches) && std::ranges::find(harmless, name) == harmless.end()) {
            found.push_back(global);
        }
    }
    if (!found.empty()) {
        subject.findings.push_back(
            {.message = fmt::format("The pickle names {}, which can run code, reach the network or change files.",
                                    listOf(found, 8)),
             .why = "Weightscope ran nothing, but torch.load without weights_only=True would.",
             .remedy = "Do not load this file in Python. Convert it to safetensors, which keeps the tensors alone."});
    }
}

} // namespace wscope::checks
