#include "core/layouts/experts.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/layouts/rows.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <map>

namespace wscope::layouts {
namespace {

bool isStack(const Tensor& tensor)
{
    const bool isNamedSo = tensor.key.ends_with("experts.gate_up_proj") || tensor.key.ends_with("experts.down_proj");
    return isNamedSo && tensor.shape().size() == 3 && tensor.elements() > 0 && !tensor.encoding &&
           isPlain(tensor.dtype());
}

struct ExpertKey {
    std::string experts; // "model.layers.0.mlp.experts"
    std::uint64_t number;
    std::size_t part; // gate, up or down
};

std::optional<ExpertKey> expertKeyOf(const Tensor& tensor)
{
    constexpr std::array kinds{ModuleKind::Gate, ModuleKind::Up, ModuleKind::Down};
    if (tensor.isCompanion || !contains(tensor.key, "experts.") || logicalShapeOf(tensor).size() != 2) {
        return std::nullopt;
    }
    const std::string key = logicalKeyOf(tensor);
    const KeyMeaning meaning = meaningOf(key);
    const auto* kind = std::ranges::find(kinds, meaning.module);
    if (!meaning.expert || kind == kinds.end() || meaning.leaf != LeafKind::Weight || isOptimizerKey(key)) {
        return std::nullopt;
    }
    return ExpertKey{std::string(moduleOf(moduleOf(moduleOf(key)))), *meaning.expert,
                     static_cast<std::size_t>(kind - kinds.begin())};
}

bool hasSeparateExperts(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.tensors,
                               [](const Tensor& tensor) { return expertKeyOf(tensor).has_value(); });
}

struct Rebuilt {
    std::vector<Tensor> tensors;
    std::vector<std::size_t> origins;

    void add(Tensor tensor, std::size_t origin)
    {
        tensors.push_back(std::move(tensor));
        origins.push_back(origin);
    }
};

Rebuilt separated(const Checkpoint& checkpoint)
{
    Rebuilt result;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (!isStack(tensor)) {
            result.add(tensor, i);
            continue;
        }
        for (std::uint64_t number = 0; number < tensor.shape()[0]; ++number) {
            const SourcePtr expert = itemOf(tensor.stored, number);
            const auto add = [&](std::string_view name, const SourcePtr& part) {
                result.add(makeTensor(fmt::format("{}.{}.{}.weight", moduleOf(tensor.key), number, name), part), i);
            };
            if (const std::uint64_t rows = expert->shape()[0]; tensor.key.ends_with("gate_up_proj")) {
                add("gate_proj", rowRange(expert, 0, rows / 2));
                add("up_proj", rowRange(expert, rows / 2, rows - rows / 2));
            } else {
                add("down_proj", expert);
            }
        }
    }
    return result;
}

using Parts = std::array<std::optional<std::size_t>, 3>;

SourcePtr stackOf(const Checkpoint& checkpoint, const std::map<std::uint64_t, Parts>& experts,
                  std::initializer_list<std::size_t> wanted, const std::string& key)
{
    std::vector<SourcePtr> pieces;
    std::uint64_t next = 0;
    for (const auto& [number, parts] : experts) {
        for (const std::size_t part : wanted) {
            if (number != next || !parts[part]) {
                throw Error(ErrorKind::Invalid, checkpoint.location,
                            fmt::format("expert {} of {} is not whole", next, key), "check that no shard is missing");
            }
            pieces.push_back(checkpoint.tensors[*parts[part]].values);
        }
        ++next;
    }
    const SourcePtr joined = concatenated(pieces, 0, checkpoint.location, key);
    if (joined->problem() != nullptr ||
        std::ranges::any_of(pieces, [&](const SourcePtr& piece) { return piece->shape() != pieces[0]->shape(); })) {
        throw joined->problem() != nullptr
            ? *joined->problem()
            : Error(ErrorKind::Invalid, checkpoint.location, "the experts of " + key + " differ in shape");
    }
    return reinterpretSource(joined, joined->dtype(), {next, joined->shape()[0] / next, joined->shape()[1]});
}

Rebuilt stacked(const Checkpoint& checkpoint)
{
    Rebuilt result;
    std::map<std::string, std::map<std::uint64_t, Parts>> layers;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        if (const std::optional<ExpertKey> key = expertKeyOf(checkpoint.tensors[i])) {
            layers[key->experts][key->number][key->part] = i;
        } else {
            result.add(checkpoint.tensors[i], i);
        }
    }
    for (const auto& [key, experts] : layers) {
        const SourcePtr gateAndUp = stackOf(checkpoint, experts, {0, 1}, key);
        const SourcePtr down = stackOf(checkpoint, experts, {2}, key);
        result.add(makeTensor(key + ".gate_up_proj", gateAndUp), *experts.at(0)[0]);
        result.add(makeTensor(key + ".down_proj", down), *experts.at(0)[2]);
    }
    return result;
}

} // namespace

bool hasStackedExperts(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.tensors, isStack);
}

std::optional<std::vector<std::size_t>> matchExperts(Checkpoint& checkpoint, const Checkpoint& other)
{
    const bool isStacked = hasStackedExperts(checkpoint);
    if (isStacked == hasStackedExperts(other) || !hasSeparateExperts(isStacked ? other : checkpoint)) {
        return std::nullopt;
    }
    Rebuilt rebuilt = isStacked ? separated(checkpoint) : stacked(checkpoint);
    checkpoint.tensors = std::move(rebuilt.tensors);
    return std::move(rebuilt.origins);
}

} // namespace wscope::layouts
