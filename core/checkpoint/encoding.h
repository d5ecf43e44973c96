#pragma once

#include "core/checkpoint/checkpoint.h"

namespace wscope {

/// How a quantized weight is stored: one tensor of codes, and the companions that give the codes their meaning.
/// The weight's Tensor and those of its companions all point to it. It holds no whole key, so it outlives a rename.
struct Encoding {
    enum class State : std::uint8_t {
        Decoded,
        MissingScale,
        Mismatch,       // the tensors contradict each other or the declaration
        UnknownVariant, // of a scheme that we know
        UnknownScheme,
        Damaged, // a companion cannot be read
    };

    enum class Use : std::uint8_t {
        Scale,
        ZeroPoint,   // or an offset
        GroupIndex,  // each column's group
        Description, // a shape, a table of levels or settings
        Activation,  // serves the layer's inputs, and takes no part in decoding
    };

    struct Companion {
        std::string name; // what follows the module in its key: "weight_scale"
        Use use = Use::Scale;
        SourcePtr stored;
    };

    std::string scheme;  // a stable name, such as "gptq"; "unknown" for one that we cannot decode
    std::string label;   // for a narrow column: "int4", "nf4", "fp8"
    std::string summary; // "GPTQ: 4-bit integers in groups of 128"
    State state = State::Decoded;
    std::string fault; // a clause, unless it is Decoded

    /// The ends of the stored key and of the logical one, which are alike before that: "qweight" and "weight".
    std::string storedName;
    std::string logicalName;
    std::vector<Companion> companions;
    std::string declarationDigest; // empty if nothing declares it

    SourcePtr stored;
    SourcePtr values; // float32, in the logical shape; unreadable unless it is Decoded
    SourcePtr codes;  // a byte for each value
    SourcePtr levels; // what each code stands for; null if a code is its own number
    SourcePtr scales; // float32, one for each block

    Shape block; // of the codes that share a scale, cut to the size of the weight
    unsigned codeBits = 0;
    float commonZero = 0;          // taken from every code
    std::uint64_t groups = 0;      // in a row, which a GroupIndex must stay below
    bool isInteger = false;        // its levels are evenly spaced
    bool hasSignedScales = false;  // so a negative one is healthy
    bool rescalesChannels = false; // its writer may have moved a factor into a neighbouring layer, as AWQ does

    /// Of the codes and the companions together.
    std::uint64_t bytes() const;
    double bitsPerWeight() const;
};

/// The key that a tensor has once it is decoded: "fc.weight" for "fc.qweight". For any other tensor, its own.
std::string logicalKeyOf(const Tensor& tensor);

/// Its shape once it is decoded. For any other tensor, and for one that cannot be decoded, the stored one.
const Shape& logicalShapeOf(const Tensor& tensor);

/// A scheme such as "int4", or else the short name of the dtype.
std::string_view typeLabelOf(const Tensor& tensor);

/// True for a companion that its weight cannot be decoded without.
bool isNeededByWeight(const Tensor& tensor);

/// The numbers that a tensor adds to a count: those that it decodes to, and none for a companion.
std::uint64_t logicalElementsOf(const Tensor& tensor);

/// The positions of each quantized weight and its companions.
class EncodingGroups {
public:
    struct Group {
        std::optional<std::size_t> weight; // absent if a selection left it out
        std::vector<std::size_t> companions;
    };

    explicit EncodingGroups(const Checkpoint& checkpoint);
    /// For a weight or a companion of that checkpoint.
    const Group& of(const Tensor& member) const { return m_groups.at(member.encoding.get()); }

private:
    std::unordered_map<const Encoding*, Group> m_groups;
};

} // namespace wscope
