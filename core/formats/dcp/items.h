#pragma once

#include "core/tensor/tensor_source.h"

#include <mutex>

/// The items in DCP's data files, each a `torch.save` archive of its own.
namespace wscope::dcp {

struct DataFile {
    std::string path;
    std::optional<int> rank;
    ByteSourcePtr bytes;          // null if the file is missing
    std::optional<Error> problem; // why some or all of its items cannot be read
    mutable std::mutex mutex;     // guards what its chunks learn on first use
};

struct Item {
    std::shared_ptr<const DataFile> file;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint8_t compressions = 0; // how many times Zstandard was applied

    /// Null if it lies in what is left of its file.
    const Error* problem() const;
    /// The archive. Decompressed, it may hold `mostBytes`.
    ByteSourcePtr open(std::uint64_t mostBytes) const;
};

/// One box of a tensor. Its archive is opened on first use, and then checked against `dtype` and `shape`.
SourcePtr chunkSource(DType dtype, Shape shape, Item item);

} // namespace wscope::dcp
