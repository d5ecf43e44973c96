#include "core/conventions/ties.h"

#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

namespace wscope {
namespace {

bool configTies(const Checkpoint& checkpoint)
{
    for (const std::string_view key : {tiedSetting, std::string_view("config.text_config.tie_word_embeddings")}) {
        if (const PlainValue* tied = checkpoint.findValue(key)) {
            return tied->value.isTrue();
        }
    }
    // transformers 4 leaves a field out when it has its default, and this one's is true.
    return checkpoint.findValue("config.model_type") != nullptr ||
           checkpoint.findValue("config.architectures") != nullptr;
}

/// Of several embeddings, the head is tied to the shared one, or else to the decoder's.
int precedenceOf(std::string_view key)
{
    if (lastPart(moduleOf(key)) == "shared") {
        return 3;
    }
    if (contains(key, "decoder") || contains(key, "language_model")) {
        return 2;
    }
    return contains(key, "encoder") ? 0 : 1;
}

} // namespace

std::optional<HeadTie> headTieOf(const Checkpoint& checkpoint)
{
    HeadTie tie;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (tensor.isCompanion || tensor.values->shape().size() != 2 || layerKeyOf(tensor.key)) {
            continue;
        }
        const std::string key = logicalKeyOf(tensor);
        const KeyMeaning meaning = meaningOf(key);
        if (meaning.leaf != LeafKind::Weight || isOptimizerKey(key)) {
            continue;
        }
        if (meaning.module == ModuleKind::TokenEmbedding &&
            (tie.embedding == nullptr || precedenceOf(key) > precedenceOf(tie.embedding->key))) {
            tie.embedding = &tensor;
        } else if (meaning.module == ModuleKind::Head && tie.head == nullptr) {
            tie.head = &tensor;
            tie.headKey = key;
        }
    }
    if (tie.embedding == nullptr) {
        return std::nullopt;
    }
    if (tie.head == nullptr) {
        tie.headKey = lastPart(moduleOf(tie.embedding->key)) == "embed_in" ? "embed_out.weight" : "lm_head.weight";
    }
    const PlainValue* classes = checkpoint.findValue("config.architectures");
    const std::string names = classes != nullptr ? classes->value.display() : "";
    tie.isCausalModel = contains(names, "ForCausalLM") || contains(names, "LMHeadModel");
    tie.isTied = configTies(checkpoint);
    return tie;
}

} // namespace wscope
