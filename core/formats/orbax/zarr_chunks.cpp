#include "core/base/checked.h"
#include "core/base/crc32c.h"
#include "core/base/numbers.h"
#include "core/formats/opening/tree_path.h"
#include "core/formats/orbax/zarr.h"
#include "core/io/blosc_bytes.h"
#include "core/io/decoded_bytes.h"
#include "core/io/endian.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::orbax {
namespace {

Shape gridOf(const Shape& whole, const Shape& cell)
{
    Shape grid(whole.size());
    std::ranges::transform(whole, cell, grid.begin(), divideRoundingUp);
    return grid;
}

class ChunkFinder {
public:
    ChunkFinder(const Store& store, const std::string& name, const ZarrArray& array, bool storesEveryChunk,
                CheckpointBuilder& builder)
        : m_store(store), m_name(name), m_array(array), m_builder(builder),
          m_mayLackChunks(!storesEveryChunk && !array.fill.isNone())
    {
    }

    std::vector<Box> boxes() &&
    {
        if (elementCount(m_array.shape) == 0) {
            return {};
        }
        const Shape grid = gridOf(m_array.shape, m_array.storedChunk);
        m_innerGrid = gridOf(m_array.storedChunk, m_array.innerChunk);
        m_store.countChunks(checkedMultiply(elementCount(grid), elementCount(m_innerGrid)).value_or(UINT64_MAX));
        for (std::uint64_t i = 0; i < elementCount(grid); ++i) {
            m_builder.job().throwIfStopped();
            addStoredChunk(indexOf(i, grid));
        }
        return std::move(m_boxes);
    }

private:
    std::string keyOf(const Shape& position) const
    {
        std::string key = m_array.keyPrefix;
        for (const std::uint64_t index : position) {
            key += (key.empty() ? "" : m_array.separator) + std::to_string(index);
        }
        return joinLocation(m_name, key.empty() ? "0" : key);
    }

    /// The bytes of each inner chunk, or null for one that was not written.
    std::vector<ByteSourcePtr> innerChunksOf(const ByteSourcePtr& stored) const
    {
        std::vector<ByteSourcePtr> chunks(elementCount(m_innerGrid), m_array.isSharded ? nullptr : stored);
        if (!stored || !m_array.isSharded) {
            return chunks;
        }
        const std::uint64_t pairBytes = 16 * chunks.size();
        const std::uint64_t size = pairBytes + (m_array.hasIndexChecksum ? 4 : 0);
        checkRange(*stored, 0, size);
        const std::string index = readString(*stored, m_array.hasIndexFirst ? 0 : stored->size() - size, size);
        if (m_array.hasIndexChecksum &&
            crc32c(std::string_view(index).substr(0, pairBytes)) != loadLittle<std::uint32_t>(&index[pairBytes])) {
            throw malformed(stored->name(), fmt::format("a chunk of {} does not match its checksum", inQuotes(m_name)));
        }
        for (std::size_t i = 0; i < chunks.size(); ++i) {
            const auto offset = loadLittle<std::uint64_t>(&index[16 * i]);
            const auto length = loadLittle<std::uint64_t>(&index[16 * i + 8]);
            chunks[i] = offset == UINT64_MAX && length == UINT64_MAX ? nullptr : sliceOf(stored, offset, length);
        }
        return chunks;
    }

    void addStoredChunk(const Shape& position)
    {
        const std::string key = keyOf(position);
        const std::vector<ByteSourcePtr> chunks = innerChunksOf(m_store.find(key, m_builder));
        for (std::size_t i = 0; i < chunks.size(); ++i) {
            Shape offsets = indexOf(i, m_innerGrid);
            Shape sizes(offsets.size());
            for (std::size_t axis = 0; axis < offsets.size(); ++axis) {
                const std::uint64_t whole = m_array.shape[axis];
                offsets[axis] = position[axis] * m_array.storedChunk[axis] + offsets[axis] * m_array.innerChunk[axis];
                sizes[axis] = std::min(m_array.innerChunk[axis], whole - std::min(whole, offsets[axis]));
            }
            if (elementCount(sizes) > 0) {
                m_boxes.push_back({offsets, chunks[i] ? decoded(chunks[i], sizes) : filled(key, sizes), std::nullopt});
            }
        }
    }

    /// A chunk at an edge is stored at full size, and only `sizes` of it lie inside the array.
    SourcePtr decoded(ByteSourcePtr bytes, const Shape& sizes) const
    {
        const Shape& full = m_array.innerChunk;
        const std::uint64_t size = byteCount(m_array.dtype, elementCount(full));
        if (m_array.compressor == Compressor::Zstandard) {
            bytes = decodedBytes(std::move(bytes), StreamCoding::Zstandard, size);
        } else if (m_array.compressor == Compressor::Blosc) {
            bytes = bloscBytes(std::move(bytes), size);
        }
        SourcePtr source = exactSource(m_name, m_array.dtype, full, std::move(bytes));
        if (m_array.isBigEndian) {
            source = byteSwappedSource(source);
        }
        return viewSource(source, sizes, 0, m_array.isColumnMajor ? columnMajorStrides(full) : rowMajorStrides(full));
    }

    SourcePtr filled(const std::string& key, const Shape& sizes)
    {
        if (!m_mayLackChunks) {
            throw Error(ErrorKind::Missing, m_store.location(),
                        fmt::format("the chunk {} of the array {} is missing", inQuotes(key), inQuotes(m_name)),
                        "copy the whole checkpoint again, with the files of every process");
        }
        m_fill = m_fill ? m_fill : fillElement();
        return viewSource(m_fill, sizes, 0, Shape(sizes.size(), 0));
    }

    SourcePtr fillElement() const
    {
        const Value& fill = m_array.fill;
        const auto isZero = [](const Value& value) { return value.number() == 0.0 || value == Value(false); };
        const auto element = [&](DType dtype, std::string bytes) {
            return denseSource(dtype, {1}, bytesInMemory(m_store.location(), std::move(bytes)));
        };
        if (isZero(fill) || (fill.isSequence() && std::ranges::all_of(fill.items(), isZero))) {
            return element(m_array.dtype, std::string(itemSize(m_array.dtype), '\0'));
        }
        const std::optional<double> number = fill.isText() ? parseNumber(fill.text()) : fill.number();
        if (!number || !isPlain(m_array.dtype)) {
            throw malformed(m_store.location(),
                            fmt::format("{} has a fill value that cannot be read", inQuotes(m_name)));
        }
        std::string bytes;
        if (const std::optional<std::int64_t> integer = fill.integer()) {
            appendLittle<std::int64_t>(bytes, *integer);
            return castSource(element(DType::Int64, bytes), m_array.dtype);
        }
        appendLittle<double>(bytes, *number);
        return castSource(element(DType::Float64, bytes), m_array.dtype);
    }

    const Store& m_store;
    const std::string& m_name;
    const ZarrArray& m_array;
    CheckpointBuilder& m_builder;
    bool m_mayLackChunks;
    Shape m_innerGrid;
    SourcePtr m_fill;
    std::vector<Box> m_boxes;
};

ZarrArray describedArray(const Store& store, const std::string& name, CheckpointBuilder& builder)
{
    if (const ByteSourcePtr file = store.find(joinLocation(name, ".zarray"), builder)) {
        return parseZarr2(readJson(*file), file->name(), name);
    }
    if (const ByteSourcePtr file = store.find(joinLocation(name, "zarr.json"), builder)) {
        return parseZarr3(readJson(*file), file->name(), name);
    }
    throw Error(ErrorKind::Missing, store.location(),
                fmt::format("the array {} is missing: it has no .zarray or zarr.json", inQuotes(name)),
                "copy the whole checkpoint again, hidden files included");
}

} // namespace

SourcePtr readArray(const Store& store, const std::string& name, bool storesEveryChunk, CheckpointBuilder& builder)
{
    ZarrArray array;
    SourcePtr source;
    const std::optional<Error> failure = failureOf([&] {
        array = describedArray(store, name, builder);
        if (array.dtype == DType::Unknown) {
            source = sourceOfUnknownType(store.location(), name, array.typeName, array.shape);
        } else {
            source =
                boxesSource(array.dtype, array.shape,
                            ChunkFinder(store, name, array, storesEveryChunk, builder).boxes(), store.location(), name);
        }
    });
    return failure ? unreadableSource(array.dtype, array.shape, *failure) : source;
}

} // namespace wscope::orbax
