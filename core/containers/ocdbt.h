#pragma once

#include "core/io/byte_source.h"

#include <functional>
#include <map>
#include <vector>

/// TensorStore's key-value database, in which Orbax keeps its arrays.
namespace wscope::ocdbt {

constexpr std::string_view manifestName = "manifest.ocdbt";

struct StoredValue {
    static constexpr std::uint32_t inNode = UINT32_MAX;

    std::uint32_t file = inNode; // a position in Index::files
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string content; // of a value that is kept in its node
};

struct Index {
    std::vector<std::string> files; // that hold values; the paths come from the database, and are not checked
    std::map<std::string, StoredValue, std::less<>> values;
};

/// Reads the nodes of the current version. `openFile` is given each path of a file that holds some.
Index readIndex(const ByteSource& manifest, const std::function<ByteSourcePtr(const std::string&)>& openFile);

} // namespace wscope::ocdbt
