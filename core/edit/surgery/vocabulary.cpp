#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/ties.h"
#include "core/edit/decoding_first.h"
#include "core/edit/edited_sources.h"
#include "core/edit/operations.h"
#include "core/edit/surgery/sizes.h"
#include "core/edit/surgery/slices.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

using operations::refuse;

/// Finds the tensors that have a slice for each token.
class TokenTables {
public:
    explicit TokenTables(const Checkpoint& checkpoint)
        : m_rows(vocabularySizeOf(checkpoint)),
          m_declared(declaredSizeOf(checkpoint, SizeField::Vocabulary).value_or(DeclaredSize{"", m_rows}).size),
          m_isUnique(declaresModel(checkpoint) && std::ranges::none_of(checkpoint.values, [&](const PlainValue& value) {
                         return isVocabulary(value.value.unsignedInteger().value_or(0)) &&
                                !contains(value.key, "vocab") && !contains(value.key, "token_id");
                     }))
    {
    }

    /// An earlier edit may have resized only some of them, so the config's size counts too.
    bool isVocabulary(std::uint64_t size) const { return size == m_rows || size == m_declared; }

    std::optional<std::size_t> axisOf(const Tensor& tensor) const
    {
        const std::string key = logicalKeyOf(tensor);
        const Shape& shape = logicalShapeOf(tensor);
        const std::size_t axis = lastPart(key) == "final_logits_bias" ? 1 : 0;
        if (tensor.isCompanion || shape.size() <= axis || shape.size() > 2 || !isVocabulary(shape[axis])) {
            return std::nullopt;
        }
        const KeyMeaning meaning = meaningOf(key);
        const bool isNamed = meaning.module == ModuleKind::TokenEmbedding || meaning.module == ModuleKind::Head ||
                             axis == 1 || key.ends_with("predictions.bias");
        // A head with an unusual name is known by its size, if nothing else in the model has that size.
        const bool isSized = m_isUnique && !meaning.layer && meaning.leaf != LeafKind::Buffer &&
                             (meaning.module == ModuleKind::Other || meaning.module == ModuleKind::Classifier);
        return isNamed || isSized ? std::optional(axis) : std::nullopt;
    }

private:
    std::uint64_t m_rows;
    std::uint64_t m_declared;
    bool m_isUnique;
};

void followVocabulary(Checkpoint& checkpoint, const TokenTables& tables, std::uint64_t size)
{
    for (PlainValue& value : checkpoint.values) {
        if (value.origin == ValueOrigin::State) {
            continue;
        }
        const std::uint64_t number = value.value.unsignedInteger().value_or(0);
        if (value.key == "tokenizer.ggml.tokens" && value.value.items().size() != size) {
            refuse("llama.cpp needs as many rows as the file lists tokens",
                   "resize the model that this file was converted from");
        }
        if (value.key.ends_with("vocab_size") && lastPart(value.key) != "type_vocab_size" &&
            tables.isVocabulary(number)) {
            value.value = size;
        } else if (value.key.ends_with("_token_id") && number >= size && number < vocabularySizeOf(checkpoint)) {
            refuse(fmt::format("{} is {}, and that token would have no row", value.key, number),
                   "keep more rows, or change that setting first");
        }
    }
}

SourcePtr resizedTable(const Tensor& tensor, std::size_t axis, std::uint64_t size, bool isMoment)
{
    operations::requirePlain(tensor);
    Shape shape = tensor.shape();
    const std::uint64_t before = std::exchange(shape[axis], size);
    if (!checkedByteCount(tensor.dtype(), shape)) {
        refuse(fmt::format("a tensor of shape {} is too large", formatIndex(shape)));
    }
    if (size == before) {
        return tensor.stored;
    }
    if (size < before) {
        return viewSource(tensor.stored, shape, 0, rowMajorStrides(tensor.shape()));
    }
    return isMoment ? paddedSource(tensor.stored, axis, size, elementOf(tensor.dtype(), "0"))
                    : operations::meanPaddedSource(tensor.stored, axis, size);
}

} // namespace

std::uint64_t vocabularySizeOf(const Checkpoint& checkpoint)
{
    const std::optional<HeadTie> tie = headTieOf(checkpoint);
    return tie ? logicalShapeOf(*tie->embedding).front() : 0;
}

void operations::resizeVocabulary(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::uint64_t size = arguments.size("size");
    if (vocabularySizeOf(checkpoint) == 0) {
        refuse("this checkpoint has no token embedding under a usual name", "pad or slice its tensors one by one");
    }
    if (size == 0) {
        refuse("a vocabulary needs at least one token");
    }
    const TokenTables tables(checkpoint);
    followVocabulary(checkpoint, tables, size);
    decodeWeights(checkpoint, [&](const Tensor& weight) { return tables.axisOf(weight).has_value(); });
    editSlices(
        checkpoint, [&](const Tensor& tensor) { return tables.axisOf(tensor); },
        [&](const Tensor& tensor, std::size_t axis, bool isMoment) {
            return resizedTable(tensor, axis, size, isMoment);
        });
}

} // namespace wscope
