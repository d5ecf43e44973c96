#pragma once

#include "core/checkpoint/encoding.h"
#include "core/quantization/declaration.h"
#include "core/quantization/decoding.h"

/// What a scheme is given, and what it answers. Each is one file in schemes/, and one line in recognition.cpp.
namespace wscope::quantization {

using Use = Encoding::Use;

struct CompanionName {
    std::string name;
    Use use = Use::Scale;
};

/// The ends of the keys of one group. Activation scales need not be listed.
struct Naming {
    std::string storedName;
    std::string logicalName;
    std::vector<CompanionName> companions;
};

/// A tensor that may be a quantized weight's codes.
struct Candidate {
    const Checkpoint& checkpoint;
    const TensorIndex& index;
    const Declaration& declaration;
    const Tensor& tensor;

    std::string_view name() const { return lastPart(tensor.key); }
    /// "weight", or nothing for a stack of experts, which is a parameter with a name of its own.
    std::string weightName() const { return name() == "weight" ? "weight" : ""; }
    bool isWeightOrStack() const;
    /// The position of a companion, where the tensor's key ends in `storedName`. For a stack, "weight_scale" is
    /// also found as "_weight_scale" or "_scale".
    std::optional<std::size_t> find(std::string_view storedName, std::string_view companion) const;
};

/// Thrown by a scheme that will not decode a group.
struct Refusal : std::runtime_error {
    Refusal(Encoding::State why, const std::string& clause) : std::runtime_error(clause), state(why) {}
    Encoding::State state;
};

[[noreturn]] void mismatch(const std::string& clause);
[[noreturn]] void unknownVariant(const std::string& what);

/// A recognised weight and its companions, while its scheme checks them.
class Group {
public:
    Group(const Candidate& candidate, Encoding& encoding) : m_candidate(candidate), m_encoding(encoding) {}

    const Declaration& declaration() const { return m_candidate.declaration; }
    const SourcePtr& stored() const { return m_candidate.tensor.stored; }
    std::string logicalKey() const { return prefix() + m_encoding.logicalName; }
    /// The name by which a config knows it.
    std::string module() const;

    /// As early as it can, so that a refused weight is still named.
    void describe(std::string label, std::string summary);

    /// Null if it is absent.
    SourcePtr optional(std::string_view name) const;
    /// Refuses the group if it is absent.
    SourcePtr required(std::string_view name) const;
    /// Also refuses one of another shape, or one that holds no plain numbers.
    SourcePtr required(std::string_view name, const Shape& shape) const;
    /// Floats of that shape. Bytes count as E8M0 exponents.
    SourcePtr scales(std::string_view name, const Shape& shape) const;
    /// Packed fields: 32-bit words of that shape.
    SourcePtr words(std::string_view name, const Shape& shape) const;
    /// One float, or one for each matrix of a stack.
    SourcePtr globalScale(std::string_view name) const;

    /// Refuses codes of another dtype, or with fewer than two axes.
    void requireMatrixOf(std::initializer_list<DType> dtypes) const;
    /// Whether one of the declaration's patterns matches the module.
    bool matches(std::string_view pattern) const;

private:
    std::string prefix() const;

    const Candidate& m_candidate;
    Encoding& m_encoding;
};

struct Scheme {
    std::string_view name;
    /// Goes by names, dtypes and the declaration. It takes a weight whose companions are lost too.
    std::optional<Naming> (*recognise)(const Candidate& candidate);
    /// Checks the group, and says how to decode it. It may read a companion of a few bytes.
    Decoding (*decoding)(Group& group);
};

extern const Scheme awq;
extern const Scheme bitsandbytes;
extern const Scheme compressedTensors;
extern const Scheme fp8;
extern const Scheme gptOss;
extern const Scheme gptq;
extern const Scheme mlx;
extern const Scheme modelOpt;
extern const Scheme quanto;
extern const Scheme torchao;

/// A size from the declaration, which is refused unless it is a whole number above zero.
std::uint64_t declaredSize(const Value& value, std::string_view name);
/// The same for "group_size", where -1 means the whole row.
std::uint64_t declaredGroupSize(const Value& value, std::uint64_t columns);
unsigned declaredBits(const Value& value, std::initializer_list<unsigned> known);
/// A block from a declared [height, width].
Shape declaredBlock(const Value& value, std::string_view name, const Shape& shape);

bool isFloat8(DType dtype);
/// "in groups of 128", "with a scale for each row".
std::string describeBlock(const Shape& shape, const Shape& block);

/// E2M1 nibbles, in groups along each row, with the named scales.
Decoding packedE2M1(const Group& group, std::uint64_t groupSize, std::string_view scaleName);
/// Bytes that are their own codes, with a scale for the whole, for each matrix of a stack, or for each row.
Decoding unblockedBytes(const Group& group, std::string_view scaleName);

} // namespace wscope::quantization
