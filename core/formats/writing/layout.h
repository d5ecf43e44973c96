#pragma once

#include "core/checkpoint/checkpoint.h"

/// A writer writes nothing: it lays out files, with every offset and size known, and core/export fills them.
/// The same checkpoint always gives the same layout.
namespace wscope {

struct Literal {
    std::uint64_t offset = 0;
    std::string bytes;
};

/// Where the stored elements of one tensor go.
struct TensorSlot {
    std::uint64_t offset = 0;
    std::string key;
    SourcePtr source;
    /// For a zip record: the places, inside literals, that take its CRC-32 in little-endian order.
    std::vector<std::uint64_t> crcOffsets;
    /// The CRC-32 of what precedes the elements in that record, such as a .npy header.
    std::uint32_t crcSeed = 0;
};

struct FileLayout {
    std::string name; // inside the output folder; empty when the output is this one file
    std::uint64_t size = 0;
    std::vector<Literal> literals; // bytes that nothing covers are zero
    std::vector<TensorSlot> slots;
    ByteSourcePtr copyOf;         // instead of literals and slots: a side file's content
    bool slotIsWholeFile = false; // its one slot copies a file, and is no tensor
};

/// Something that the target cannot hold as it is.
struct Omission {
    std::string key;
    std::string reason; // a clause: "safetensors cannot hold plain values"
};

struct Layout {
    std::vector<FileLayout> files; // in the order of publishing, so an index comes last
    std::vector<Omission> leftOut;
    std::vector<std::string> notes; // sentences: "NumPy has no bfloat16, so 12 tensors are widened to float32."
};

enum class Target {
    SafetensorsFile,
    PytorchFile,
    NpyFile,
    NpzFile,
    GgufFile,
    SafetensorsFolder, // Hugging Face layout
    PytorchFolder,     // Hugging Face layout, with .bin files
    DcpFolder,
    OffloadFolder,
};

struct LayoutOptions {
    std::uint64_t maxShardBytes = 5'000'000'000;
    bool filePerTensor = false;
};

struct TargetInfo {
    Target target;
    std::string_view label;     // "safetensors file"
    std::string_view format;    // the word for --format; empty for a single file
    std::string_view extension; // ".safetensors"; empty for a folder
    bool splits;                // takes LayoutOptions

    bool isFolder() const { return extension.empty(); }
};

std::span<const TargetInfo> allTargets();
const TargetInfo& infoOf(Target target);

/// Lays out the checkpoint as it is; casts and renames are already applied, and every tensor is readable.
/// A Hugging Face folder gets the side files, with those that SideFile values come from rewritten if the values
/// differ. Throws if the target cannot hold a tensor.
Layout layOut(const Checkpoint& checkpoint, Target target, const LayoutOptions& options = {});

} // namespace wscope
