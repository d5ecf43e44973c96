#include "core/kernels/blocks/block_parts.h"

namespace wscope {

BlockDecoder blockDecoderFor(DType dtype)
{
    for (const auto family : {blocks::linearDecoderFor, blocks::superBlockDecoderFor, blocks::tableDecoderFor,
                              blocks::codeBookDecoderFor}) {
        if (const BlockDecoder decoder = family(dtype)) {
            return decoder;
        }
    }
    return nullptr;
}

std::size_t valuesPerBlock(DType dtype)
{
    return dtype == DType::Float4E2M1x2 ? 2 : infoOf(dtype).blockElements;
}

} // namespace wscope
