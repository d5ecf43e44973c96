#include "core/analysis/compare/alignment.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/ties.h"
#include "core/edit/casting.h"
#include "core/edit/edited_sources.h"
#include "core/edit/edits.h"
#include "core/edit/operations.h"
#include "core/tensor/mapped_source.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace wscope::operations {
namespace {

/// A new key goes into the containers that its nearest neighbour is in.
Nesting nestingFor(const Checkpoint& checkpoint, const std::string& key)
{
    const auto shared = [&](const Tensor& tensor) { return std::ranges::mismatch(tensor.key, key).in2 - key.begin(); };
    const auto nearest = std::ranges::max_element(checkpoint.tensors, {}, shared);
    return nearest == checkpoint.tensors.end() ? Nesting() : renamedNesting(nearest->key, nearest->nesting, key);
}

/// Gives `key` the elements of `content`, in place if it is there, and as a new tensor if not.
void put(Checkpoint& checkpoint, const std::string& key, Tensor content)
{
    if (key.empty() || checkpoint.findValue(key) != nullptr) {
        refuse(key.empty() ? "a tensor needs a name" : fmt::format("'{}' is a plain value", key), "choose another key");
    }
    content.key = key;
    const auto existing = std::ranges::find(checkpoint.tensors, key, &Tensor::key);
    content.nesting = existing != checkpoint.tensors.end() ? existing->nesting : nestingFor(checkpoint, key);
    (existing != checkpoint.tensors.end() ? *existing : checkpoint.tensors.emplace_back()) = std::move(content);
}

const Tensor* findByEitherKey(const Checkpoint& checkpoint, const std::string& key)
{
    const auto found = std::ranges::find_if(checkpoint.tensors, [&](const Tensor& tensor) {
        return tensor.key == key || (tensor.isEncoded() && logicalKeyOf(tensor) == key);
    });
    return found == checkpoint.tensors.end() ? nullptr : &*found;
}

void requireSameShape(const Tensor& tensor, const Tensor& other, const std::string& otherName)
{
    if (tensor.shape() != other.shape()) {
        refuse(fmt::format("'{}' has shape {}, but {} has {}", tensor.key, formatIndex(tensor.shape()), otherName,
                           formatIndex(other.shape())),
               "slice, pad or delete it first");
    }
}

/// Adds the head of a tied language model, which transformers stores only as the embedding. Returns whether the model
/// is one whose head is the plain embedding when tied.
bool listTiedHead(Checkpoint& checkpoint)
{
    const std::optional<HeadTie> found = headTieOf(checkpoint);
    if (!found || !found->isCausalModel) {
        return false;
    }
    if (found->isTied && found->head == nullptr) {
        put(checkpoint, found->headKey, *found->embedding);
    }
    return true;
}

} // namespace

void tie(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& owner = tensorAt(checkpoint, arguments.text("to"));
    if (const Tensor* existing = checkpoint.findTensor(arguments.text("key"))) {
        requireSameShape(*existing, owner, "'" + owner.key + "'");
    }
    put(checkpoint, arguments.text("key"), owner);
}

void untie(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const std::string& key = arguments.text("key");
    const ModuleKind module = meaningOf(key).module;
    const bool isHeadOrEmbedding = module == ModuleKind::Head || module == ModuleKind::TokenEmbedding;
    const bool isCausalModel = isHeadOrEmbedding && listTiedHead(checkpoint);
    Tensor& tensor = tensorAt(checkpoint, key);
    if (std::ranges::count(checkpoint.tensors, tensor.stored, &Tensor::stored) < 2) {
        refuse(fmt::format("'{}' is not tied to another tensor", tensor.key));
    }
    const bool isPlainTensor = tensor.values == tensor.stored;
    tensor.stored = untiedSource(tensor.stored);
    tensor.values = isPlainTensor ? tensor.stored : untiedSource(tensor.values);
    // The config must say so too, or a Hugging Face loader would tie the head again.
    if (isHeadOrEmbedding && (checkpoint.findValue(tiedSetting) != nullptr || isCausalModel)) {
        setValue(checkpoint, Arguments(edits::setValue(std::string(tiedSetting), "false").arguments), job);
    }
}

void importTensor(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const Checkpoint other = openOther(checkpoint, arguments.text("path"), job);
    const std::string& fromKey = arguments.text("from_key");
    const Tensor* source =
        fromKey.empty() && other.tensors.size() == 1 ? other.tensors.data() : findByEitherKey(other, fromKey);
    if (source == nullptr) {
        refuse(fromKey.empty() ? fmt::format("{} does not hold exactly one tensor", other.location)
                               : fmt::format("{} has no tensor '{}'", other.location, fromKey),
               "name the tensor to take");
    }
    if (const Error* problem = (source->isEncoded() ? source->values : source->stored)->problem()) {
        throw Error(*problem);
    }
    // A scaled weight means nothing without its scales, so it comes as its real values.
    const Tensor content = source->encoding ? makeTensor("", source->values) : *source;
    if (const Tensor* existing = checkpoint.findTensor(arguments.text("key"))) {
        requireSameShape(*existing, content, "its replacement");
        for (const SourcePtr replaced = existing->stored; Tensor& tensor : checkpoint.tensors) {
            tensor =
                tensor.stored == replaced ? Tensor{tensor.key, tensor.nesting, content.stored, content.values} : tensor;
        }
    } else {
        put(checkpoint, arguments.text("key"), content);
    }
}

void blend(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const double weight = arguments.number("weight");
    if (!std::isfinite(weight)) {
        refuse("the weight of a blend must be finite");
    }
    const Checkpoint other = openOther(checkpoint, arguments.text("path"), job);
    // Partners are looked up by source, because the other side may store a tied weight under only one of its names.
    std::unordered_map<SourcePtr, const Tensor*> partners;
    const Alignment alignment = align(checkpoint, other);
    for (const Pair& pair : alignment.pairs) {
        if (pair.left && pair.right) {
            partners.emplace(checkpoint.tensors[*pair.left].stored, &other.tensors[*pair.right]);
        }
    }
    const std::vector<std::string> keys = arguments.texts("keys");
    const std::vector<bool> spared = sparedFromCasts(checkpoint);
    std::vector<std::size_t> tensors = tensorsUnder(checkpoint, keys.empty() ? std::vector<std::string>{""} : keys);
    std::erase_if(tensors, [&](std::size_t i) { return spared[i]; });
    if (tensors.empty()) {
        refuse("there is no floating-point tensor to blend");
    }
    replaceSources(checkpoint, tensors, [&](const Tensor& tensor) {
        requirePlain(tensor);
        if (!partners.contains(tensor.stored)) {
            refuse(fmt::format("{} has no match for '{}'", other.location, tensor.key),
                   "select only what both checkpoints hold");
        }
        const Tensor& partner = *partners.at(tensor.stored);
        requireSameShape(tensor, makeTensor("", partner.values), "its match");
        if (weight == 0) {
            return tensor.stored;
        }
        return mappedSource(tensor.dtype(), tensor.stored, partner.values,
                            [weight](std::span<double> values, std::span<const double> others) {
                                for (std::size_t i = 0; i < values.size(); ++i) {
                                    // Equal values stay, which keeps a mask's infinities from becoming NaN.
                                    values[i] = weight == 1 || values[i] == others[i]
                                                    ? others[i]
                                                    : (1 - weight) * values[i] + weight * others[i];
                                }
                            });
    });
}

} // namespace wscope::operations
