#include "core/quantization/widening.h"

#include "core/checkpoint/encoding.h"
#include "core/quantization/declaration.h"
#include "core/quantization/recognition.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope {
namespace {

bool decodesAlike(const Encoding& a, const Encoding& b)
{
    return b.state == Encoding::State::Decoded && a.scheme == b.scheme && a.codeBits == b.codeBits &&
           a.block == b.block && a.values->shape() == b.values->shape();
}

void requireFreeKeys(const Checkpoint& checkpoint)
{
    std::unordered_set<std::string_view> keys;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (!keys.insert(tensor.key).second) {
            throw Error(ErrorKind::Invalid, tensor.key, "a quantized weight decodes to this key, which is taken",
                        "leave one of the two out");
        }
    }
}

} // namespace

void replaceWithDecoded(Tensor& weight, SourcePtr elements)
{
    std::string key = logicalKeyOf(weight);
    Nesting nesting = renamedNesting(weight.key, weight.nesting, key);
    weight = makeTensor(std::move(key), std::move(elements), std::move(nesting));
}

std::vector<std::size_t> removeSpentCompanions(Checkpoint& checkpoint)
{
    const EncodingGroups groups(checkpoint);
    const bool anyQuantized = std::ranges::any_of(checkpoint.tensors, &Tensor::isEncoded);
    std::vector<std::size_t> positions;
    std::vector<Tensor> kept;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        Tensor& tensor = checkpoint.tensors[i];
        const bool isSpent =
            tensor.isCompanion ? !groups.of(tensor).weight : !anyQuantized && quantization::isMarker(tensor);
        if (!isSpent) {
            positions.push_back(i);
            kept.push_back(std::move(tensor));
        }
    }
    checkpoint.tensors = std::move(kept);
    requireFreeKeys(checkpoint);
    if (!anyQuantized) {
        quantization::removeDeclaration(checkpoint);
        std::erase_if(checkpoint.findings, [](const Finding& finding) { return finding.check == "partly-quantized"; });
    }
    return positions;
}

void requireWholeGroups(const Checkpoint& checkpoint)
{
    if (std::ranges::none_of(checkpoint.tensors, &Tensor::isEncoded)) {
        return;
    }
    Checkpoint loaded{.values = checkpoint.values};
    for (const Tensor& tensor : checkpoint.tensors) {
        loaded.tensors.push_back(makeTensor(tensor.key, tensor.stored));
    }
    attachEncodings(loaded);
    for (std::size_t i = 0; i < loaded.tensors.size(); ++i) {
        const Tensor& weight = checkpoint.tensors[i];
        const std::shared_ptr<const Encoding>& found = loaded.tensors[i].encoding;
        if (weight.isEncoded() && weight.encoding->state == Encoding::State::Decoded &&
            !(found && decodesAlike(*weight.encoding, *found))) {
            throw Error(ErrorKind::Invalid, weight.key,
                        fmt::format("a loader would not decode it as it is decoded here: {}",
                                    found && !found->fault.empty() ? found->fault
                                                                   : "its scales or settings would no longer be found"),
                        "keep its name, its companions and the config together, or widen it (--dtype)");
        }
    }
}

} // namespace wscope
