#pragma once

#include "core/containers/pickle.h"

#include <map>

namespace wscope::pickle {

/// An index into the cells, or with the top bit set a small integer, which needs no cell.
using Ref = std::uint32_t;

/// Grows without copying, so that a graph of hundreds of megabytes never needs twice that.
template <typename T>
class PagedVector {
public:
    std::size_t size() const { return m_size; }
    T& operator[](std::size_t i) { return m_pages[i / pageSize][i % pageSize]; }
    const T& operator[](std::size_t i) const { return m_pages[i / pageSize][i % pageSize]; }

    void append(const T& value)
    {
        if (m_size++ % pageSize == 0) {
            m_pages.emplace_back().reserve(m_size == 1 ? 64 : pageSize);
        }
        m_pages.back().push_back(value);
    }

private:
    static constexpr std::size_t pageSize = 1 << 15;
    std::vector<std::vector<T>> m_pages;
    std::size_t m_size = 0;
};

/// The storage behind a Graph: twelve bytes for an object and four for a reference.
class Arena {
public:
    enum class Form : std::uint8_t {
        Inline,     // text in the pool
        InFile,     // long text or bytes, left where they are
        Latin1Text, // in the file, as one code point for each byte
        Growing,    // a container whose slots have room up to the next power of two
    };

    struct Cell {
        Kind kind;
        Form form;
        std::uint32_t first;  // slot, pool offset, index of a file range, or the low half of a number
        std::uint32_t second; // count, length, an object's contents, or the high half of a number
    };

    struct FileRange {
        std::uint64_t offset;
        std::uint64_t size;
    };

    static constexpr Ref none = 0;
    static constexpr Ref falseValue = 1;
    static constexpr Ref trueValue = 2;
    static constexpr Ref emptyTuple = 3;
    static constexpr Ref smallIntegerBit = 1U << 31U;

    explicit Arena(ByteSourcePtr file);

    Ref integer(std::int64_t value);
    Ref real(double value);
    Ref text(Kind kind, std::string_view content);
    Ref inFile(Kind kind, FileRange range, Form form = Form::InFile);
    Ref global(const std::string& name);
    Ref container(Kind kind, std::span<const Ref> items = {});
    Ref object(Kind kind, Ref callable, Ref arguments);

    /// A dict takes keys and values in turn.
    void extend(Ref target, std::span<const Ref> items);
    void setState(Ref target, Ref state) { slots[cells[target].first + 2] = state; }
    std::uint64_t bytesUsed() const { return cells.size() * sizeof(Cell) + slots.size() * sizeof(Ref) + pool.size(); }

    ByteSourcePtr source;
    PagedVector<Cell> cells;
    PagedVector<Ref> slots;
    std::string pool;
    std::vector<FileRange> fileRanges;
    std::map<std::string, Ref> globals;

private:
    Ref add(Cell cell);
    Ref number(Kind kind, std::uint64_t bits);
};

} // namespace wscope::pickle
