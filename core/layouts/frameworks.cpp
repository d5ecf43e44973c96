#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/wrappers.h"
#include "core/layouts/framework.h"

#include <algorithm>
#include <map>
#include <utility>

namespace wscope::layouts {
namespace {

constexpr std::array frameworks{&transformers, &megatron, &meta, &olmoCore};

struct Pattern {
    const Mapping* mapping;
    bool isBias;
};

using Patterns = std::unordered_map<std::string, Pattern>;

/// By key, with "#" for each number.
const Patterns& patternsOf(const Framework& framework)
{
    static const std::map<const Framework*, Patterns> all = [] {
        std::map<const Framework*, Patterns> made;
        for (const Framework* one : frameworks) {
            for (const Mapping& mapping : one->mappings) {
                const std::string key = replaceAll(replaceAll(mapping.key, "{L}", "#"), "{E}", "#");
                made[one].emplace(key, Pattern{&mapping, false});
                made[one].emplace(replaceAll(key, "weight", "bias"), Pattern{&mapping, true});
            }
        }
        return made;
    }();
    return all.at(&framework);
}

} // namespace

std::optional<Match> matchOf(const Framework& framework, std::string_view key)
{
    const std::string bare = withoutWrappers(key);
    std::string role;
    std::vector<std::uint64_t> numbers;
    for (const std::string_view part : split(bare, '.')) {
        const std::optional<std::int64_t> number = isDigits(part) ? parseInteger(part) : std::nullopt;
        role.append(role.empty() ? "" : ".").append(number ? "#" : part);
        if (number) {
            numbers.push_back(*number);
        }
    }
    const Patterns& patterns = patternsOf(framework);
    auto found = patterns.find(role);
    while (found == patterns.end() && contains(role, ".") &&
           isWeightsRoot(std::string_view(role).substr(0, role.find('.')))) {
        role.erase(0, role.find('.') + 1);
        found = patterns.find(role);
    }
    if (found == patterns.end() || std::cmp_not_equal(numbers.size(), std::ranges::count(role, '#'))) {
        return std::nullopt;
    }
    const Mapping& mapping = *found->second.mapping;
    return Match{&mapping, contains(mapping.key, "{L}") ? std::optional(numbers.front()) : std::nullopt,
                 contains(mapping.key, "{E}") ? std::optional(numbers.back()) : std::nullopt, found->second.isBias};
}

const Framework* frameworkOf(const Checkpoint& checkpoint)
{
    // A few hundred keys, spread evenly, tell as much as all of them.
    const std::size_t stride = checkpoint.tensors.size() / 512 * 2 + 1;
    const Framework* best = nullptr;
    std::size_t most = 1;
    for (const Framework* framework : frameworks) {
        std::size_t known = 0;
        for (std::size_t i = 0; i < checkpoint.tensors.size(); i += stride) {
            known += matchOf(*framework, logicalKeyOf(checkpoint.tensors[i])) ? 1 : 0;
        }
        if (known > most) {
            best = framework;
            most = known;
        }
    }
    return best;
}

const Tensor* findSlot(const Framework& framework, const Checkpoint& checkpoint, Slot slot)
{
    const auto found = std::ranges::find_if(checkpoint.tensors, [&](const Tensor& tensor) {
        const std::optional<Match> match = matchOf(framework, tensor.key);
        return match && !match->isBias && match->mapping->slots[0] == slot && !tensor.shape().empty();
    });
    return found != checkpoint.tensors.end() ? &*found : nullptr;
}

Value configFor(std::string_view modelType, const Value& fields)
{
    Value config = Value::dict({{"architectures", Value::list({familyOf(modelType)->architecture})},
                                {"model_type", modelType},
                                {"hidden_act", "silu"},
                                {"bos_token_id", Value()},
                                {"eos_token_id", Value()},
                                {"pad_token_id", Value()}});
    for (const auto& [name, value] : fields.fields()) {
        config = value.isNone() ? config : config.with(name, value);
    }
    // transformers 4 reads the first of these, and transformers 5 the second.
    if (const Value theta = config["rope_theta"]; !theta.isNone() && config["rope_parameters"].isNone()) {
        config = config.with("rope_parameters", Value::dict({{"rope_type", "default"}, {"rope_theta", theta}}));
    }
    return config;
}

} // namespace wscope::layouts
