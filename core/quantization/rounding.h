#pragma once

#include "core/base/value.h"
#include "core/tensor/tensor_source.h"

/// Quantizing with no calibration data: symmetric, to nearest, and stored as compressed-tensors does.
namespace wscope::quantization {

enum class CodeType : std::uint8_t { Float8, Int8, PackedInt4, PackedE2M1 };

enum class ScaleType : std::uint8_t {
    OfWeight,   // in the weight's own dtype
    Float8,     // beside one global scale
    PowerOfTwo, // an E8M0 byte
};

struct Rounding {
    std::string_view name;  // as --quantize takes it
    std::string_view label; // for a menu
    std::string_view format;
    std::string_view strategy;
    CodeType code;
    ScaleType scale;
    std::uint64_t height;                // of the block that shares a scale
    std::uint64_t width;                 // 0 for the whole row
    float largestLevel;                  // that a block's largest magnitude is scaled to
    std::string_view activationStrategy; // empty if activations stay as they are

    unsigned bits() const { return code == CodeType::Float8 || code == CodeType::Int8 ? 8 : 4; }
    /// Blocks may be cut short at the edges, but groups may not.
    bool fits(std::uint64_t columns) const { return height > 1 || width == 0 || columns % width == 0; }
};

std::span<const Rounding> allRoundings();
/// Throws ErrorKind::Invalid, with the choices, for an unknown name.
const Rounding& roundingNamed(std::string_view name);

/// config.json's quantization_config. `spared` names the linear modules that stay as they are.
Value declarationFor(const Rounding& rounding, std::span<const std::string> spared);

/// One float32 for the matrices that share it. They are read when it is first needed.
SourcePtr globalScaleOf(std::vector<SourcePtr> matrices, std::string key);

struct StoredPart {
    std::string name; // what follows the module in its key
    SourcePtr source;
};

/// The codes, and then the companions. Reading throws an error that names `key` if a value is not finite.
/// `globalScale` is for ScaleType::Float8 alone.
std::vector<StoredPart> quantized(const SourcePtr& matrix, const Rounding& rounding, const SourcePtr& globalScale,
                                  const std::string& key);

} // namespace wscope::quantization
