#pragma once

#include "core/layouts/family.h"

#include <array>

/// A training framework's layout is a table. Each is one file in frameworks/, and one line in frameworks.cpp.
namespace wscope::layouts {

/// How the pieces of the tensor-parallel ranks make the whole.
enum class Join : std::uint8_t {
    Same, // every rank holds it all
    Rows,
    Columns,
    RowsOrColumns, // columns if a piece is narrower than the model
    GateThenUp,    // each rank's gate, then its up
    QueryKeyValue, // each rank's Q, then its K and V in equal halves
};

/// What lies between a framework's tensor and transformers'. Each only moves rows, so it could be undone.
enum class Step : std::uint8_t {
    Copy,
    TrimPadding,    // rows past the vocabulary go
    Rotary,         // Q's or K's rows may be in pairs
    SplitHalves,    // gate, then up
    SplitGroups,    // for each key/value head: its queries, its key, its value
    SplitThirds,    // all of Q, then K and V in equal halves
    LeaveOut,       // no weight
    LeaveOutIfZero, // it has no place, but changes nothing while it is zero
};

struct Mapping {
    /// "{L}" is a layer's number and "{E}" an expert's. A key without one holds a stack on its first axis, the layers
    /// before the experts. Where a key says "weight", it may also say "bias".
    std::string_view key;
    std::array<Slot, 3> slots;
    Join join = Join::Same;
    Step step = Step::Copy;
};

/// What a checkpoint says about its model, in transformers' words.
struct Records {
    Value config = Value::dict({});
    /// Why that is not a whole config; empty if it is.
    std::string gap;
    /// The tokens that are not padding, if it says.
    std::optional<std::uint64_t> tokens;
};

struct Framework {
    std::string_view name;
    std::span<const Mapping> mappings;
    /// Null if it records nothing. It gets the checkpoint as it was opened, and throws for a model that is unlike
    /// any of transformers'.
    Records (*recordsOf)(const Checkpoint& checkpoint) = nullptr;
    bool hasMetaRotary = false;
    bool mayCopyKeyHeads = false;
    bool hasTransformersNames = false;
};

extern const Framework megatron;
extern const Framework meta;
extern const Framework olmoCore;
extern const Framework transformers;

/// The value under which a reader of NeuronX rank files leaves their number.
constexpr std::string_view tensorRanksKey = "tensor_parallel_size";

struct Match {
    const Mapping* mapping = nullptr;
    std::optional<std::uint64_t> layer;
    std::optional<std::uint64_t> expert;
    bool isBias = false;
};

/// Looks through wrappers and roots such as "model.".
std::optional<Match> matchOf(const Framework& framework, std::string_view key);

/// The one that knows the most keys. Null if none knows two.
const Framework* frameworkOf(const Checkpoint& checkpoint);

/// The tensor in a slot of the first layer, or outside the layers. Null if there is none.
const Tensor* findSlot(const Framework& framework, const Checkpoint& checkpoint, Slot slot);

/// A config for the family, with these fields and no token ids, which no framework records.
Value configFor(std::string_view modelType, const Value& fields);

} // namespace wscope::layouts
