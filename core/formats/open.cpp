#include "core/formats/open.h"

#include "core/formats/file_formats.h"
#include "core/io/location.h"

namespace wscope {

Checkpoint openCheckpoint(std::string_view location, const OpenOptions& options, const Job& job)
{
    const JobScope scope(job);
    const std::string path = normaliseLocation(location);
    Reading reading(parentOf(path), options.partial, job);
    readFile(reading.openFile(path), reading);
    reading.checkpoint.location = path;
    return std::move(reading).finish();
}

} // namespace wscope
