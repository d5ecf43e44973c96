#include "core/containers/pickle_arena.h"

#include <array>
#include <bit>

namespace wscope::pickle {

Arena::Arena(ByteSourcePtr file) : source(std::move(file))
{
    add({Kind::None, Form::Inline, 0, 0});
    add({Kind::Bool, Form::Inline, 0, 0});
    add({Kind::Bool, Form::Inline, 1, 0});
    add({Kind::Tuple, Form::Inline, 0, 0});
}

Ref Arena::add(Cell cell)
{
    cells.append(cell);
    return static_cast<Ref>(cells.size() - 1);
}

Ref Arena::number(Kind kind, std::uint64_t bits)
{
    return add({kind, Form::Inline, static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32U)});
}

Ref Arena::integer(std::int64_t value)
{
    return value >= 0 && value < smallIntegerBit ? static_cast<Ref>(value) | smallIntegerBit
                                                 : number(Kind::Integer, static_cast<std::uint64_t>(value));
}

Ref Arena::real(double value)
{
    return number(Kind::Float, std::bit_cast<std::uint64_t>(value));
}

Ref Arena::text(Kind kind, std::string_view content)
{
    const auto offset = static_cast<std::uint32_t>(pool.size());
    pool += content;
    return add({kind, Form::Inline, offset, static_cast<std::uint32_t>(content.size())});
}

Ref Arena::inFile(Kind kind, FileRange range, Form form)
{
    fileRanges.push_back(range);
    return add({kind, form, static_cast<std::uint32_t>(fileRanges.size() - 1), 0});
}

Ref Arena::global(const std::string& name)
{
    const auto [place, isNew] = globals.try_emplace(name);
    if (isNew) {
        place->second = text(Kind::Global, name);
    }
    return place->second;
}

Ref Arena::container(Kind kind, std::span<const Ref> items)
{
    if (kind == Kind::Tuple && items.empty()) {
        return emptyTuple;
    }
    const Ref made = add({kind, Form::Inline, 0, 0});
    extend(made, items);
    return made;
}

Ref Arena::object(Kind kind, Ref callable, Ref arguments)
{
    const Ref made = container(kind, std::array{callable, arguments, none});
    cells[made].second = none;
    return made;
}

void Arena::extend(Ref target, std::span<const Ref> items)
{
    Cell& cell = cells[target];
    const std::size_t count = cell.second + items.size();
    const std::size_t room = cell.form == Form::Growing ? std::bit_ceil(cell.second) : cell.second;
    if (count > room) {
        // Most containers are filled once, so only a second filling gets room to spare.
        const std::size_t moved = slots.size();
        const std::size_t newRoom = cell.second == 0 ? count : std::bit_ceil(count);
        for (std::size_t i = 0; i < newRoom; ++i) {
            slots.append(i < cell.second ? Ref{slots[cell.first + i]} : none);
        }
        cell.form = cell.second == 0 ? Form::Inline : Form::Growing;
        cell.first = static_cast<std::uint32_t>(moved);
    }
    for (const Ref item : items) {
        slots[cell.first + cell.second++] = item;
    }
}

} // namespace wscope::pickle
