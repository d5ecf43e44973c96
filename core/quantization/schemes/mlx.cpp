#include "core/quantization/packing.h"
#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.declaration.method() != "mlx" || candidate.name() != "weight" ||
        candidate.tensor.dtype() != DType::UInt32) {
        return std::nullopt;
    }
    return Naming{"weight", "weight", {{"scales"}, {"biases", Use::ZeroPoint}}};
}

Decoding decoding(Group& group)
{
    group.describe("mlx", "MLX");
    const Value& own = group.declaration().field(group.module());
    const auto setting = [&](std::string_view name) -> const Value& {
        return own[name].isNone() ? group.declaration().field(name) : own[name];
    };
    // A module with settings of its own does not inherit the mode.
    if (const Value& mode = own.isDict() ? own["mode"] : setting("mode"); mode.isText() && mode.text() != "affine") {
        unknownVariant(fmt::format("MLX's mode “{}”", mode.text()));
    }
    group.requireMatrixOf({DType::UInt32});
    const unsigned bits = declaredBits(setting("bits"), {2, 3, 4, 5, 6, 8});
    const std::uint64_t size = declaredSize(setting("group_size"), "group_size");
    const std::uint64_t rowBits = 32 * group.stored()->shape().back();
    if (rowBits % (bits * size) != 0) {
        mismatch(
            fmt::format("its rows of {} bits hold no whole number of groups of {} {}-bit fields", rowBits, size, bits));
    }
    group.describe(fmt::format("int{}", bits), fmt::format("MLX: {}-bit integers in groups of {}", bits, size));
    const SourcePtr codes = fieldsAlongRows(group.stored(), bits, rowBits / bits);
    const Shape block = matrixBlock(codes->shape(), 1, size);
    const Shape counts = blockCounts(codes->shape(), block);
    return {.codes = codes,
            .block = block,
            .scales = group.scales("scales", counts),
            .offsets = group.scales("biases", counts),
            .bits = bits,
            .hasSignedScales = true};
}

} // namespace

const Scheme mlx{"mlx", recognise, decoding};

} // namespace wscope::quantization
