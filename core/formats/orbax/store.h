#pragma once

#include "core/containers/ocdbt.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"

#include <atomic>

namespace wscope::orbax {

/// The keys and values that hold a tree's arrays: an OCDBT database, or the files below its folder.
class Store {
public:
    /// Reads the database's index, if there is one, and lists its files.
    Store(const Folder& folder, CheckpointBuilder& builder);

    const std::string& location() const { return m_folder.location(); }
    /// Null if there is no such key. Throws if its data file is missing or short. Threads may call it side by side,
    /// each with a builder of its own.
    ByteSourcePtr find(const std::string& key, CheckpointBuilder& builder) const;
    /// Throws once the arrays together have more chunks than we keep track of.
    void countChunks(std::uint64_t count) const;

private:
    struct DataFile {
        ByteSourcePtr bytes;
        std::optional<Error> failure;
    };

    Folder m_folder;
    ByteSourcePtr m_manifest;
    ocdbt::Index m_index;
    std::vector<DataFile> m_files;
    mutable std::atomic<std::uint64_t> m_chunks = 0;
};

} // namespace wscope::orbax
