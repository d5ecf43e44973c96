#include "core/formats/pytorch/sparse.h"

#include "core/base/job.h"
#include "core/base/scratch.h"
#include "core/io/input_errors.h"
#include "core/kernels/elements.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <mutex>

namespace wscope::pytorch {
namespace {

/// Entries are visited in groups, and a read skips the groups that lie elsewhere.
constexpr std::uint64_t groupEntries = 8192;
constexpr std::uint64_t windowElements = 1 << 16;

Shape readIndices(const SourcePtr& source, ElementRange range)
{
    Shape indices(range.count);
    castSource(source, DType::Int64)->read(range, std::as_writable_bytes(std::span(indices)));
    return indices;
}

void addNumber(DType dtype, std::byte* sum, const std::byte* term)
{
    if (isFloat(dtype)) {
        const double total = doubleAt(dtype, sum) + doubleAt(dtype, term);
        cast(DType::Float64, reinterpret_cast<const std::byte*>(&total), dtype, sum, 1);
    } else if (dtype == DType::Bool) {
        *sum |= *term;
    } else {
        visitInteger(dtype, [&]<typename T>(T) {
            using Bits = std::make_unsigned_t<T>;
            storeAs(sum, 0, static_cast<Bits>(loadAs<Bits>(sum) + loadAs<Bits>(term)));
        });
    }
}

void addElement(DType dtype, std::byte* sum, const std::byte* term)
{
    const std::size_t size = itemSize(dtype);
    if (std::all_of(sum, sum + size, [](std::byte byte) { return byte == std::byte{0}; })) {
        std::copy_n(term, size, sum);
    } else if (infoOf(dtype).kind == DTypeKind::Complex) {
        addNumber(complexPartOf(dtype), sum, term);
        addNumber(complexPartOf(dtype), sum + size / 2, term + size / 2);
    } else {
        addNumber(dtype, sum, term);
    }
}

/// Each entry is a block of `rows` runs of `run` elements, `rowStride` apart in the dense form.
struct Geometry {
    std::uint64_t entries = 0;
    std::uint64_t rows = 1;
    std::uint64_t run = 1;
    std::uint64_t rowStride = 0;
    // For the compressed layouts:
    std::uint64_t entriesPerMatrix = 0;
    std::uint64_t matrixElements = 0;
    std::uint64_t compressedCount = 0;
    std::uint64_t compressedStride = 0;
    std::uint64_t plainCount = 0;
    std::uint64_t plainStride = 0;
};

std::optional<Geometry> coordinateGeometry(const SparseParts& parts)
{
    const Shape& indices = parts.indices->shape();
    if (indices.size() != 2 || indices[0] > parts.shape.size()) {
        return std::nullopt;
    }
    Shape expected(parts.shape.begin() + static_cast<std::ptrdiff_t>(indices[0]), parts.shape.end());
    const Geometry geometry{.entries = indices[1], .run = elementCount(expected)};
    expected.insert(expected.begin(), indices[1]);
    return expected == parts.values->shape() ? std::optional(geometry) : std::nullopt;
}

std::optional<Geometry> compressedGeometry(const SparseParts& parts)
{
    const bool blocked = parts.layout.ends_with("_bsr") || parts.layout.ends_with("_bsc");
    const Shape& values = parts.values->shape();
    const std::size_t row = parts.indices->shape().size() - 1; // Batch axes come first.
    if (parts.indices->shape().empty() || parts.shape.size() < row + 2 || values.size() < row + (blocked ? 3 : 1)) {
        return std::nullopt;
    }
    const std::uint64_t height = blocked ? values[row + 1] : 1;
    const std::uint64_t width = blocked ? values[row + 2] : 1;
    if (height == 0 || width == 0 || parts.shape[row] % height != 0 || parts.shape[row + 1] % width != 0) {
        return std::nullopt;
    }
    const Shape strides = rowMajorStrides(parts.shape);
    Geometry g{.entries = parts.indices->elements(),
               .rows = height,
               .run = width * strides[row + 1],
               .rowStride = strides[row],
               .entriesPerMatrix = parts.indices->shape().back(),
               .matrixElements = parts.shape[row] * strides[row],
               .compressedCount = parts.shape[row] / height,
               .compressedStride = height * strides[row],
               .plainCount = parts.shape[row + 1] / width,
               .plainStride = width * strides[row + 1]};
    if (parts.layout.ends_with('c')) {
        std::swap(g.compressedCount, g.plainCount);
        std::swap(g.compressedStride, g.plainStride);
    }
    Shape starts(parts.shape.begin(), parts.shape.begin() + static_cast<std::ptrdiff_t>(row));
    const bool sameBatches = std::equal(starts.begin(), starts.end(), parts.indices->shape().begin());
    starts.push_back(g.compressedCount + 1);
    const bool fits = sameBatches && starts == parts.compressed->shape() && isPlain(parts.compressed->dtype()) &&
                      parts.values->elements() / (g.rows * g.run) == g.entries;
    return fits ? std::optional(g) : std::nullopt;
}

class SparseSource final : public DerivedSource {
public:
    SparseSource(SparseParts parts, Geometry geometry, std::string where)
        : DerivedSource(parts.values->dtype(), parts.shape, parts.values), m_parts(std::move(parts)),
          m_geometry(geometry), m_where(std::move(where))
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        std::ranges::fill(out, std::byte{0});
        for (const Group& group : groups()) {
            if (group.begin < range.end() && group.end > range.first) {
                scatter(group.entries, range, out.data());
            }
        }
    }

    ReadHint readHint() const override { return {.chunkElements = std::min<std::uint64_t>(elements(), 1 << 21)}; }

    std::vector<Placement> placements() const override
    {
        std::vector<Placement> all = inner()->placements();
        for (Placement& placement : all) {
            placement.offsets = Shape(shape().size());
            placement.sizes = shape();
        }
        return all;
    }

private:
    struct Group {
        ElementRange entries;
        std::uint64_t begin; // of the dense elements that it touches
        std::uint64_t end;
    };

    const std::vector<Group>& groups() const
    {
        const std::scoped_lock lock(m_mutex);
        for (std::uint64_t first = m_groups.empty() ? 0 : m_groups.back().entries.end(); first < m_geometry.entries;
             first = m_groups.back().entries.end()) {
            const std::uint64_t each = m_parts.compressed ? m_geometry.entriesPerMatrix : m_geometry.entries;
            const ElementRange entries{first, std::min(groupEntries, each - first % each)};
            const auto [lowest, highest] = std::ranges::minmax(positionsOf(entries));
            m_groups.push_back(
                {entries, lowest, highest + (m_geometry.rows - 1) * m_geometry.rowStride + m_geometry.run});
        }
        return m_groups;
    }

    std::uint64_t checked(std::uint64_t index, std::uint64_t size) const
    {
        if (index >= size) {
            throw malformed(m_where, "a sparse tensor has an index outside its shape");
        }
        return index;
    }

    /// Where each entry starts in the dense form.
    Shape positionsOf(ElementRange entries) const
    {
        Job::current().throwIfStopped();
        if (m_parts.compressed) {
            return compressedPositions(entries);
        }
        const Shape strides = rowMajorStrides(shape());
        Shape positions(entries.count);
        for (std::size_t axis = 0; axis < m_parts.indices->shape()[0]; ++axis) {
            const Shape indices =
                readIndices(m_parts.indices, {axis * m_geometry.entries + entries.first, entries.count});
            for (std::size_t i = 0; i < indices.size(); ++i) {
                positions[i] += checked(indices[i], shape()[axis]) * strides[axis];
            }
        }
        return positions;
    }

    Shape compressedPositions(ElementRange entries) const
    {
        const Geometry& g = m_geometry;
        const std::uint64_t matrix = entries.first / g.entriesPerMatrix;
        const std::uint64_t firstEntry = entries.first % g.entriesPerMatrix;
        const std::uint64_t endsAt = matrix * (g.compressedCount + 1) + 1;
        std::uint64_t line = 0;
        for (std::uint64_t high = g.compressedCount; line < high;) {
            const std::uint64_t middle = line + (high - line) / 2;
            const bool before = readIndices(m_parts.compressed, {endsAt + middle, 1})[0] <= firstEntry;
            (before ? line : high) = before ? middle + 1 : middle;
        }
        Shape positions = readIndices(m_parts.indices, entries);
        for (std::size_t i = 0; i < positions.size();) {
            const std::uint64_t lines = std::min(groupEntries, g.compressedCount - checked(line, g.compressedCount));
            for (const std::uint64_t end : readIndices(m_parts.compressed, {endsAt + line, lines})) {
                for (; i < positions.size() && firstEntry + i < end; ++i) {
                    positions[i] = matrix * g.matrixElements + line * g.compressedStride +
                                   checked(positions[i], g.plainCount) * g.plainStride;
                }
                ++line;
            }
        }
        return positions;
    }

    void scatter(ElementRange entries, ElementRange range, std::byte* out) const
    {
        const Geometry& g = m_geometry;
        const std::size_t item = itemSize(dtype());
        const Shape positions = positionsOf(entries);
        const Scratch values(windowElements * item);
        ElementRange window;
        for (std::uint64_t runIndex = 0; runIndex < entries.count * g.rows; ++runIndex) {
            const std::uint64_t start = positions[runIndex / g.rows] + runIndex % g.rows * g.rowStride;
            for (std::uint64_t at = std::max(start, range.first); at < std::min(start + g.run, range.end()); ++at) {
                const std::uint64_t stored = (entries.first * g.rows + runIndex) * g.run + (at - start);
                if (stored >= window.end()) {
                    window = {stored, std::min(windowElements, entries.end() * g.rows * g.run - stored)};
                    inner()->read(window, values.bytes().first(window.count * item));
                }
                addElement(dtype(), out + (at - range.first) * item, values.data() + (stored - window.first) * item);
            }
        }
    }

    SparseParts m_parts;
    Geometry m_geometry;
    std::string m_where;
    mutable std::mutex m_mutex;
    mutable std::vector<Group> m_groups;
};

} // namespace

SourcePtr sparseSource(SparseParts parts, const std::string& where)
{
    const DType dtype = parts.values->dtype();
    for (const SourcePtr& part : {parts.compressed, parts.indices, parts.values}) {
        if (part && part->problem() != nullptr) {
            return unreadableSource(dtype, parts.shape, *part->problem());
        }
    }
    if (elementCount(parts.shape) == 0) {
        return denseSource(dtype, parts.shape, bytesInMemory(where, {}));
    }
    const std::optional<Geometry> geometry = parts.compressed ? compressedGeometry(parts) : coordinateGeometry(parts);
    const bool canAdd = isPlain(dtype) || infoOf(dtype).kind == DTypeKind::Complex;
    if (!geometry || !isPlain(parts.indices->dtype()) || !canAdd) {
        throw malformed(where, "the indices and values of a sparse tensor do not fit its shape");
    }
    return std::make_shared<SparseSource>(std::move(parts), *geometry, where);
}

} // namespace wscope::pytorch
