#include "core/checkpoint/encoding.h"

#include <algorithm>

namespace wscope {

std::uint64_t Encoding::bytes() const
{
    std::uint64_t total = stored->bytes();
    for (const Companion& companion : companions) {
        total += companion.stored->bytes();
    }
    return total;
}

double Encoding::bitsPerWeight() const
{
    return 8 * static_cast<double>(bytes()) / static_cast<double>(std::max<std::uint64_t>(values->elements(), 1));
}

std::string logicalKeyOf(const Tensor& tensor)
{
    if (!tensor.isEncoded() || !tensor.key.ends_with(tensor.encoding->storedName)) {
        return tensor.key;
    }
    return tensor.key.substr(0, tensor.key.size() - tensor.encoding->storedName.size()) + tensor.encoding->logicalName;
}

const Shape& logicalShapeOf(const Tensor& tensor)
{
    return tensor.isEncoded() ? tensor.values->shape() : tensor.shape();
}

std::string_view typeLabelOf(const Tensor& tensor)
{
    return tensor.isEncoded() ? std::string_view(tensor.encoding->label) : infoOf(tensor.dtype()).shortName;
}

bool isNeededByWeight(const Tensor& tensor)
{
    return tensor.isCompanion &&
           std::ranges::any_of(tensor.encoding->companions, [&](const Encoding::Companion& companion) {
               return companion.stored == tensor.stored && companion.use != Encoding::Use::Activation;
           });
}

std::uint64_t logicalElementsOf(const Tensor& tensor)
{
    if (tensor.isCompanion) {
        return 0;
    }
    const bool isPacked = tensor.isEncoded() || tensor.dtype() == DType::Float4E2M1x2;
    return isPacked ? tensor.values->elements() : tensor.elements();
}

EncodingGroups::EncodingGroups(const Checkpoint& checkpoint)
{
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (tensor.isCompanion) {
            m_groups[tensor.encoding.get()].companions.push_back(i);
        } else if (tensor.encoding) {
            m_groups[tensor.encoding.get()].weight = i;
        }
    }
}

} // namespace wscope
