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

/// Names one way of writing a format. A format declares its own; these are the ones that other code asks for by name.
struct Target {
    std::string_view id;

    bool operator==(const Target&) const = default;

    // NOLINTBEGIN(readability-identifier-naming)
    static const Target SafetensorsFile, PytorchFile, NpyFile, NpzFile, GgufFile;
    static const Target SafetensorsFolder, PytorchFolder, DcpFolder, OffloadFolder;
    // NOLINTEND(readability-identifier-naming)
};

inline constexpr Target Target::SafetensorsFile{"safetensors-file"};
inline constexpr Target Target::PytorchFile{"pytorch-file"};
inline constexpr Target Target::NpyFile{"npy-file"};
inline constexpr Target Target::NpzFile{"npz-file"};
inline constexpr Target Target::GgufFile{"gguf-file"};
inline constexpr Target Target::SafetensorsFolder{"safetensors-folder"};
inline constexpr Target Target::PytorchFolder{"pytorch-folder"};
inline constexpr Target Target::DcpFolder{"dcp-folder"};
inline constexpr Target Target::OffloadFolder{"offload-folder"};

struct LayoutOptions {
    std::uint64_t maxShardBytes = 5'000'000'000;
    bool filePerTensor = false;
};

/// A format's writer, and what an export must know about it.
struct TargetInfo {
    Target target;
    std::string_view label;     // "safetensors file"
    std::string_view format;    // the word for --format; empty for a single file
    std::string_view extension; // the usual one, such as ".safetensors"; empty for a folder
    int menuPlace = 100;        // lists show the lowest first
    bool splits = false;        // takes LayoutOptions
    bool takesSideFiles = false;
    bool hasTextMetadata = false;  // a new value can only go under "__metadata__"
    bool pointsIntoSource = false; // it refers to the source's files, which must then stay
    Layout (*layOut)(const Checkpoint& checkpoint, const LayoutOptions& options) = nullptr;
    /// Whether it gives back the layout of a checkpoint that was read in this format.
    bool (*reproduces)(const Checkpoint& checkpoint) = nullptr;
    /// Whether the programs that load it need this tensor in float32. Null if they take any dtype.
    bool (*needsFloat32)(const Tensor& tensor) = nullptr;

    bool isFolder() const { return extension.empty(); }
};

std::span<const TargetInfo> allTargets();
const TargetInfo& infoOf(Target target);

/// Lays out the checkpoint as it is; casts and renames are already applied, and every tensor is readable.
/// A Hugging Face folder gets the side files, with those that SideFile values come from rewritten if the values
/// differ. Throws if the target cannot hold a tensor.
Layout layOut(const Checkpoint& checkpoint, Target target, const LayoutOptions& options = {});

} // namespace wscope
