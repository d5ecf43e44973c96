#include "core/base/thread_pool.h"
#include "tests/fuzz/targets.h"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    static const char* const target = std::getenv("FUZZ_TARGET");
    wscope::setThreadCount(1);
    wscope::setReaderCount(1);
    wscope::fuzz::run(target != nullptr ? target : "file", {data, size});
    return 0;
}
