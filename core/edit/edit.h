#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// One step of a recipe, as its JSON holds it. Make one with the functions in edits.h.
struct Edit {
    std::string operation;
    Value arguments;

    bool operator==(const Edit&) const = default;
};

/// The edited checkpoint, which shares all that is unchanged. It writes nothing, and reads tensors only where an
/// edit must check that values fit; it may open another checkpoint. So it belongs in a job.
/// Throws ErrorKind::Invalid, with the reason, for an edit that cannot be made.
Checkpoint applyEdit(Checkpoint checkpoint, const Edit& edit, const Job& job = {});

/// For a history: "Rename model.norm to norm".
std::string describe(const Edit& edit);

/// By tensor of `edited`: whether its key or its elements are not the original's.
std::vector<bool> editedTensors(const Checkpoint& original, const Checkpoint& edited);

struct RenamePreview {
    struct Row {
        std::string before;
        std::string after;
        bool collides = false;
    };
    std::vector<Row> rows; // only keys that change, with optimizer state that goes along
    std::size_t collisions = 0;
};

/// For an edit that only renames: rename, renameByRule, stripPrefix or addPrefix.
RenamePreview previewRename(const Checkpoint& checkpoint, const Edit& edit);

/// The obvious repair of a finding, if it has one.
std::optional<Edit> repairFor(const Finding& finding, const Checkpoint& checkpoint);

/// That of the first finding that has one.
std::optional<Edit> firstRepairOf(std::span<const Finding> findings, const Checkpoint& checkpoint);

/// True if the finding's tensors are lost, so that the repair is to take them from another checkpoint.
bool needsAnotherCheckpoint(const Finding& finding);

/// The edits that take such a finding's tensors from the checkpoint at `location`, where they have the same keys.
std::vector<Edit> repairFrom(const Finding& finding, const std::string& location);

} // namespace wscope
