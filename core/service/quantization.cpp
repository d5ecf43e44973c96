#include "core/service/quantization.h"

#include "core/service/hosts/client.h"
#include "core/tensor/derived_sources.h"

namespace wscope::service {

bool hasCodes(const Tensor& tensor)
{
    return tensor.isEncoded() && tensor.isReadable();
}

CodeUsage codeUsage(const Tensor& weight, const Job& job)
{
    if (const auto hosted = hosts::nameOf(weight.values)) {
        return hosts::codeUsage(*hosted, job);
    }
    return codeUsageOf(*weight.encoding, job);
}

Values scalesOf(const Tensor& weight)
{
    SourcePtr scales = weight.encoding->scales;
    const Shape& shape = weight.values->shape();
    // bitsandbytes' groups run over the flattened weight, and usually divide its rows.
    const std::uint64_t length = weight.encoding->block.back();
    if (scales->shape().size() == 1 && shape.size() == 2 && shape[1] % length == 0) {
        scales = reinterpretSource(scales, scales->dtype(), {shape[0], shape[1] / length});
    }
    hosts::rememberScales(scales, weight);
    return Values(scales);
}

} // namespace wscope::service
