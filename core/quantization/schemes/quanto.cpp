#include "core/quantization/scheme.h"

#include <fmt/format.h>

namespace wscope::quantization {
namespace {

std::optional<Naming> recognise(const Candidate& candidate)
{
    if (candidate.declaration.method() != "quanto" || !candidate.tensor.key.ends_with(".weight._data")) {
        return std::nullopt;
    }
    return Naming{"weight._data", "weight", {{"weight._scale"}}};
}

Decoding decoding(Group& group)
{
    group.describe("quantized", "quanto");
    const Value& own = group.declaration().field(group.module());
    const std::string& type = (own.isDict() ? own["weights"] : group.declaration().field("weights")).text();
    if (type == "qint8" || type == "int8") {
        group.describe("int8", "quanto: 8-bit integers with a scale for each row");
        group.requireMatrixOf({DType::Int8});
    } else if (type == "qfloat8_e4m3fn" || type == "qfloat8" || type == "float8") {
        group.describe("fp8", "quanto: fp8 with a scale for each row");
        group.requireMatrixOf({DType::Float8E4M3});
    } else if (type.empty()) {
        mismatch("quanto_qmap.json does not list it, but it is stored quantized");
    } else {
        unknownVariant(fmt::format("quanto's type “{}”", type));
    }
    return unblockedBytes(group, "weight._scale");
}

} // namespace

const Scheme quanto{"quanto", recognise, decoding};

} // namespace wscope::quantization
