#pragma once

#include "core/base/value.h"
#include "core/checkpoint/finding.h"
#include "core/checkpoint/key.h"
#include "core/tensor/tensor_source.h"

#include "core/checkpoint/format_abilities.h"
#include <unordered_map>

namespace wscope {

struct Encoding;

struct Tensor {
    std::string key;
    Nesting nesting;
    /// The elements as the checkpoint holds them.
    SourcePtr stored;
    /// The numbers that they stand for, always in a plain dtype. It is `stored` itself for an ordinary tensor.
    /// Quantized and scaled weights give float32; packed floats double the last axis; complex adds an axis of 2.
    SourcePtr values;
    /// Set for a quantized weight whose scales are other tensors, and for those tensors, its companions.
    std::shared_ptr<const Encoding> encoding;
    bool isCompanion = false;
    bool isPickledArray = false; // of NumPy, which we never pickle again

    DType dtype() const { return stored->dtype(); }
    const Shape& shape() const { return stored->shape(); }
    std::uint64_t elements() const { return stored->elements(); }
    std::uint64_t bytes() const { return stored->bytes(); }
    bool isEncoded() const { return encoding && !isCompanion; }
    bool isReadable() const { return values->problem() == nullptr; }
};

/// Derives `values` from the dtype of `stored`.
Tensor makeTensor(std::string key, SourcePtr stored, Nesting nesting = {});

enum class ValueOrigin {
    State,             // saved among the tensors: a step count, a learning rate
    SafetensorsHeader, // under "__metadata__."
    GgufHeader,
    SideFile, // from a JSON file, under its stem: "config.dtype"
};

/// A leaf that is not a tensor. Dicts are flattened into keys; a sequence of plain leaves, or an empty container,
/// stays one value.
struct PlainValue {
    std::string key;
    Nesting nesting;
    Value value;
    ValueOrigin origin = ValueOrigin::State;
    /// GGUF's type for it, or for its items: "uint32", "float32", "bool", "string".
    std::string storedType;
};

enum class FileRole {
    Data,
    Index,
    Side,    // belongs beside the weights, and is copied into a folder export: config, tokenizer, licence
    Ignored, // lies there but is not read: a second copy of the weights, a stale shard
};

struct CheckpointFile {
    std::string name; // relative to the checkpoint's folder
    FileRole role = FileRole::Data;
    std::uint64_t size = 0;
    ByteSourcePtr bytes; // null if it is ignored or missing

    /// Whether a local path leads to this very file, by whatever links.
    bool liesAt(const std::string& path) const;
};

/// A second copy of a tensor, or of a piece of it, that should equal the one that we read. The audit compares them.
struct Replica {
    std::string key;
    std::string file; // that holds the second copy
    SourcePtr used;
    SourcePtr copy; // of the same dtype and shape
};

struct Checkpoint;

/// A container or array that a distributed checkpoint saved as one pickle. PyTorch loads it only as one.
struct WholeItem {
    std::string key; // follows a rename of all that is under it
    ByteSourcePtr bytes;
    std::shared_ptr<const Checkpoint> content; // as it was read, with the item's own key cut off each key
};

/// What opening learns: everything but the tensors' elements. Shared between threads as CheckpointPtr.
struct Checkpoint {
    std::string location;    // the file or folder that stands for the whole
    std::string format;      // a stable name: "safetensors", "huggingface", "pytorch", "dcp", "deepspeed", "gguf", ...
    std::string description; // for people: "DeepSpeed ZeRO-3"
    FormatAbilities abilities;
    std::string ownLoader;  // "Megatron-Core", if it needs more files than we write for this format
    int ranks = 0;          // that saved it; 0 if it is not sharded by rank
    bool isSubset = false;  // a selection left tensors out, so their absence is no fault
    std::string editDigest; // of the edits made since opening; empty without any
    std::vector<Tensor> tensors;
    std::vector<PlainValue> values;
    std::vector<CheckpointFile> files;
    std::vector<Replica> replicas;
    std::vector<WholeItem> wholeItems;
    std::vector<std::string> pickleGlobals; // "builtins.print"; sorted, each once
    std::vector<Finding> findings;          // what the reader noticed
    std::vector<Error> damage;              // what makes part of it unreadable

    /// Linear searches; use a TensorIndex for many.
    const Tensor* findTensor(std::string_view key) const;
    const PlainValue* findValue(std::string_view key) const;
    const CheckpointFile* findFile(std::string_view name) const;
};

using CheckpointPtr = std::shared_ptr<const Checkpoint>;

/// Positions in Checkpoint::tensors by key. It points into the checkpoint, which must outlive it unchanged.
class TensorIndex {
public:
    explicit TensorIndex(const Checkpoint& checkpoint);
    std::optional<std::size_t> find(std::string_view key) const;

private:
    std::unordered_map<std::string_view, std::size_t> m_positions;
};

/// Throws ErrorKind::Changed if a file was changed, replaced or removed since opening.
void checkUnchanged(const Checkpoint& checkpoint);

} // namespace wscope
