#pragma once

#include "core/formats/orbax/store.h"

namespace wscope::orbax {

enum class Compressor : std::uint8_t { None, Zstandard, Blosc };

/// What `.zarray` or `zarr.json` says of an array.
struct ZarrArray {
    Shape shape;
    Shape storedChunk; // what one key holds
    Shape innerChunk;  // what is compressed as one; it divides the stored chunk
    std::string typeName;
    DType dtype = DType::Unknown;
    bool isBigEndian = false;
    bool isColumnMajor = false;
    Compressor compressor = Compressor::None;
    Value fill;
    std::string keyPrefix; // "c" in zarr 3
    std::string separator;
    bool isSharded = false; // a stored chunk has an index of its inner chunks
    bool hasIndexFirst = false;
    bool hasIndexChecksum = false;
};

/// These throw if the metadata is not valid, or asks for a codec that we lack.
ZarrArray parseZarr2(const Value& metadata, const std::string& where, const std::string& name);
ZarrArray parseZarr3(const Value& metadata, const std::string& where, const std::string& name);

/// Finds each chunk of an array and reads none. What is wrong with it becomes the source's problem.
SourcePtr readArray(const Store& store, const std::string& name, bool storesEveryChunk, CheckpointBuilder& builder);

} // namespace wscope::orbax
