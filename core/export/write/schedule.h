#pragma once

#include "core/base/thread_pool.h"
#include "core/formats/writing/layout.h"

namespace wscope {

/// A run of one tensor's elements.
struct Piece {
    std::uint32_t slot;
    ElementRange range;
};

/// Neighbouring pieces of one file: what one thread writes in one go, and what the journal records.
struct Unit {
    std::uint32_t file;
    std::size_t firstPiece;
    std::size_t pieces = 0;
    std::uint64_t bytes = 0;
};

/// The work of an export. It follows from the layout alone, so every process that shares an export cuts it alike.
struct Schedule {
    explicit Schedule(const Layout& layout);

    /// The units of share `part`, from 1, of `parts`. Shares hold about equal bytes.
    std::vector<std::size_t> share(unsigned part, unsigned parts) const;
    std::span<const Piece> piecesOf(const Unit& unit) const
    {
        return std::span(pieces).subspan(unit.firstPiece, unit.pieces);
    }

    std::vector<Piece> pieces; // by file, slot and element
    std::vector<Unit> units;
    Work work = Work::Computing; // how many threads may share it, which does not change the units
    std::uint64_t bytes = 0;
};

/// By unit, the CRC-32 of each of its pieces once it is written; 0 where the format has no use for one.
using Completed = std::vector<std::optional<std::vector<std::uint32_t>>>;

} // namespace wscope
