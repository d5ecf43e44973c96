#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.declaration.method() != "mxfp4" || !candidate.name().ends_with("_blocks")) {
        return std::nullopt;
    }
    return Naming{"_blocks", "", {{"_scales"}}};
}

/// Each expert is stored with its outputs as rows, but the model holds it transposed.
Decoding decoding(Group& group)
{
    constexpr std::uint64_t groupSize = 32;
    group.describe("mxfp4", "gpt-oss: MXFP4 in groups of 32");
    group.requireMatrixOf({DType::UInt8});
    const Shape& stored = group.stored()->shape();
    if (stored.size() != 4 || stored[3] != groupSize / 2) {
        mismatch(
            fmt::format("it has shape {}, and is no stack of matrices in groups of 16 bytes", formatIndex(stored)));
    }
    const std::uint64_t columns = stored[2] * groupSize;
    const SourcePtr words = reinterpretSource(group.stored(), DType::Int32, {stored[0], stored[1], columns / 8});
    return {.codes = fieldsDownColumns(transposed(words), 4, columns),
            .levels = e2m1Levels(),
            .block = {1, groupSize, 1},
            .scales = transposed(group.scales("_scales", {stored[0], stored[1], stored[2]})),
            .bits = 4};
}

} // namespace

const Scheme gptOss{"mxfp4", recognise, decoding};

} // namespace wscope::quantization
