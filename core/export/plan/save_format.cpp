#include "core/base/text.h"
#include "core/export/plan/options.h"
#include "core/formats/side_files/weight_files.h"

#include "core/formats/formats.h"
#include <algorithm>
#include <fmt/format.h>

namespace wscope {

SaveFormat saveFormatOf(const Checkpoint& checkpoint)
{
    SaveFormat save;
    const std::optional<Target> own = ownTargetOf(checkpoint);
    save.isSourceFormat = own.has_value();
    save.options.target = own.value_or(nearestTargetOf(checkpoint));
    if (!own) {
        save.explanation =
            fmt::format("Weightscope cannot write this layout ({}), so it will write one {} with the same keys.",
                        checkpoint.description, infoOf(save.options.target).label);
    }
    // Shards stay about as large as they were.
    if (const std::vector<const CheckpointFile*> files = dataFilesOf(checkpoint); files.size() > 1) {
        save.options.layout.maxShardBytes = std::ranges::max(files, {}, &CheckpointFile::size)->size;
    } else {
        save.options.layout.maxShardBytes = std::max(save.options.layout.maxShardBytes, std::uint64_t{1} << 50U);
    }
    return save;
}

} // namespace wscope
