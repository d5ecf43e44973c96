#pragma once

#include "core/io/remote/store.h"
#include "core/io/ssh/link.h"

namespace wscope::ssh {

/// A host's files, for every reader. Opening a checkpoint takes only its headers from here.
remote::Store& store();

/// The other end of that.
void answerFileCalls(Handlers& handlers);

/// Bytes that are fetched in ranges, ahead of a reader that keeps going.
ByteSourcePtr fetchedBytes(std::string name, std::uint64_t size, std::string stamp,
                           std::function<std::string(std::uint64_t offset, std::uint64_t size)> fetch);

} // namespace wscope::ssh
