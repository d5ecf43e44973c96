#include "core/export/write/schedule.h"

#include "core/tensor/passes.h"

namespace wscope {

Schedule::Schedule(const Layout& layout)
{
    constexpr std::uint64_t fullBytes = 8 << 20;
    constexpr std::size_t fullPieces = 1024;
    std::vector<const TensorSource*> sources;
    for (const FileLayout& file : layout.files) {
        std::ranges::transform(file.slots, std::back_inserter(sources),
                               [](const TensorSlot& slot) { return slot.source.get(); });
    }
    work = workOf(sources, Job::current().silent());
    for (std::uint32_t file = 0; file < layout.files.size(); ++file) {
        const std::vector<TensorSlot>& slots = layout.files[file].slots;
        for (std::uint32_t slot = 0; slot < slots.size(); ++slot) {
            const TensorSource& source = *slots[slot].source;
            for (const ElementRange range : stretchesOf(source.elements(), source.readHint())) {
                if (units.empty() || units.back().file != file || units.back().bytes >= fullBytes ||
                    units.back().pieces >= fullPieces) {
                    units.push_back({file, pieces.size()});
                }
                pieces.push_back({slot, range});
                ++units.back().pieces;
                units.back().bytes += byteCount(source.dtype(), range.count);
                bytes += byteCount(source.dtype(), range.count);
            }
        }
    }
}

std::vector<std::size_t> Schedule::share(unsigned part, unsigned parts) const
{
    std::vector<std::size_t> own;
    const std::uint64_t bytesPerShare = bytes / parts + 1;
    std::uint64_t before = 0;
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
        if (before / bytesPerShare + 1 == part) {
            own.push_back(unit);
        }
        before += units[unit].bytes;
    }
    return own;
}

} // namespace wscope
