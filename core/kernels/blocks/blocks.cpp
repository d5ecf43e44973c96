#include "core/kernels/blocks/blocks.h"

namespace wscope {

BlockDecoder blockDecoderFor(DType)
{
    return nullptr;
}

std::size_t valuesPerBlock(DType dtype)
{
    return dtype == DType::Float4E2M1x2 ? 2 : infoOf(dtype).blockElements;
}

} // namespace wscope
