#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/conventions/ties.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope::checks {
namespace {

using Layers = std::vector<std::uint64_t>;

/// Reports the keys, unless another finding has already said that they are absent.
void reportMissing(Subject& subject, std::vector<std::string> keys, std::string message,
                   std::vector<std::string> peers = {})
{
    std::erase_if(keys, [&](const std::string& key) { return subject.absentKeys.contains(key); });
    if (keys.empty()) {
        return;
    }
    subject.absentKeys.insert(keys.begin(), keys.end());
    const bool isNorm = std::ranges::all_of(keys, [](const std::string& key) {
        const KeyMeaning meaning = meaningOf(key);
        return meaning.module == ModuleKind::Norm || meaning.leaf == LeafKind::Bias;
    });
    const bool isNamed = std::ranges::none_of(keys, [](const std::string& key) { return contains(key, "*"); });
    subject.findings.push_back(
        {.keys = std::move(keys),
         .message = std::move(message),
         .why =
             fmt::format("A strict loader refuses the checkpoint. With from_pretrained, what is missing loads as {}, "
                         "with only a line in the log.",
                         isNorm ? "untrained values" : "random values"),
         .remedy = "Take it from another checkpoint of this model, or save this one again.",
         .repair = isNamed ? offer(repairs::TakeFromCheckpoint{}) : nullptr,
         .peers = std::move(peers)});
}

/// What one kind of layer lacks of a fuller kind.
struct Gap {
    const Layers* fuller = nullptr;
    std::vector<Stack::Member> roles;
};

/// Nothing unless `fuller` has all that `layer` has, in the same shapes, and more.
std::vector<Stack::Member> rolesLacking(const Subject& subject, const Stack::Layer& layer, const Stack::Layer& fuller)
{
    const auto isShared = [&](const Stack::Member& member) {
        const Stack::Member* other = findRole(fuller, member.role);
        return other != nullptr && (!subject.hasShape(member.tensor) || !subject.hasShape(other->tensor) ||
                                    subject.shapeOf(member.tensor) == subject.shapeOf(other->tensor));
    };
    std::vector<Stack::Member> lacking;
    if (fuller.size() > layer.size() && std::ranges::all_of(layer, isShared)) {
        std::ranges::copy_if(fuller, std::back_inserter(lacking),
                             [&](const Stack::Member& member) { return findRole(layer, member.role) == nullptr; });
    }
    return lacking;
}

bool hasAnythingUnder(const Stack::Layer& layer, std::string_view module)
{
    const std::string prefix = std::string(module) + ".";
    const auto found = std::ranges::lower_bound(layer, prefix, {}, &Stack::Member::role);
    return found != layer.end() && found->role.starts_with(prefix);
}

/// The traits of a gap that tell a loss from a design.
struct GapTraits {
    std::size_t modules = 0;
    bool cutsModule = false;  // a module keeps some of its tensors, such as a bias without its weight
    bool dropsBranch = false; // all of the attention, say
    bool isOnlyNorms = true;
    bool isOnlyProjections = true;
    bool isOptional = false;
};

GapTraits traitsOf(const Subject& subject, const Stack::Layer& layer, const Gap& gap)
{
    GapTraits traits;
    std::set<std::string_view> modules;
    for (const auto& [role, tensor] : gap.roles) {
        const ModuleKind kind = meaningOf(subject.structure.keys[tensor]).module;
        const bool isMatrix = subject.shapeOf(tensor).size() >= 2;
        modules.insert(moduleOf(role));
        traits.cutsModule |= lastPart(role) == "weight" && hasAnythingUnder(layer, moduleOf(role));
        traits.dropsBranch |=
            isMatrix && contains(moduleOf(role), ".") && !hasAnythingUnder(layer, role.substr(0, role.find('.')));
        traits.isOnlyNorms &= kind == ModuleKind::Norm;
        traits.isOnlyProjections &= isProjection(kind);
        traits.isOptional |= isOptionalModule(role) || isAdapterKey(role);
    }
    traits.modules = modules.size();
    return traits;
}

bool isPeriodic(const Layers& layers)
{
    const auto breaksStep = [&](std::uint64_t a, std::uint64_t b) { return b - a != layers[1] - layers[0]; };
    return layers.size() > 2 && layers[1] - layers[0] > 1 &&
           std::ranges::adjacent_find(layers, breaksStep) == layers.end();
}

/// True if the config says something of this layer that it says of none of those.
bool isSingledOut(const Subject& subject, const Stack& stack, std::uint64_t layer, const Layers& others)
{
    if (!stack.isDeclared) {
        return false;
    }
    const std::vector<std::string> kinds = subject.declaredKindsOf(stack);
    return std::ranges::none_of(others, [&](std::uint64_t other) { return kinds[other] == kinds[layer]; });
}

/// A model that normalises its embeddings may spare its first layer's norm.
bool hasEmbeddingNorm(const Subject& subject)
{
    return std::ranges::any_of(subject.structure.outside, [&](std::size_t i) {
        const std::string_view key = subject.structure.keys[i];
        return contains(key, "emb") && meaningOf(key).module == ModuleKind::Norm;
    });
}

bool isLoss(const Subject& subject, const Stack& stack, const Layers& layers, const Gap& gap)
{
    const Stack::Layer& layer = stack.layers.at(layers.front());
    const std::size_t peers = gap.fuller->size();
    if (stack.isOfExperts) {
        return peers >= layers.size();
    }
    const GapTraits traits = traitsOf(subject, layer, gap);
    // A plain list of linear layers and norms has no regularity to go by.
    const bool hasModules = std::ranges::any_of(layer, [](const auto& member) { return contains(member.role, "."); });
    if (!hasModules || (traits.isOptional && !traits.cutsModule)) {
        return false;
    }
    const bool isApart = isSingledOut(subject, stack, layers.front(), *gap.fuller);
    if (layers.size() > 1) {
        return 3 * layers.size() <= peers && traits.modules == 1 && !isPeriodic(layers) && !isApart;
    }
    if (peers < (stack.isDeclared ? 2 : 3)) {
        const bool isPlain = traits.cutsModule || (traits.isOnlyProjections && traits.modules == 1);
        return isPlain && peers + 1 == stack.layers.size() && (stack.isDeclared || namesLayers(moduleOf(stack.prefix)));
    }
    if (traits.cutsModule) {
        return true;
    }
    if (layers.front() == stack.layers.begin()->first) {
        const bool isLoneTensor = stack.isDeclared && gap.roles.size() == 1 && !traits.isOnlyNorms;
        return ((traits.isOnlyProjections || isLoneTensor) && !isApart) ||
               (traits.isOnlyNorms && stack.isDeclared && !hasEmbeddingNorm(subject));
    }
    if (traits.modules == 1 && !traits.dropsBranch) {
        return true;
    }
    return !isApart && (stack.isDeclared || (!stack.isEdge(layers.front()) && peers + 1 == stack.layers.size()));
}

void reportGap(Subject& subject, const Stack& stack, const Layers& layers, const Gap& gap)
{
    std::vector<std::string> keys;
    std::vector<std::string> names;
    for (const std::uint64_t layer : layers) {
        names.push_back(stack.nameOf(layer));
        for (const Stack::Member& member : gap.roles) {
            keys.push_back(stack.keyOf(layer, member.role));
        }
    }
    std::vector<std::string> roles;
    std::ranges::transform(gap.roles, std::back_inserter(roles),
                           [](const auto& member) { return std::string(member.role); });
    std::vector<std::size_t> peers;
    for (const std::uint64_t layer : *gap.fuller) {
        peers.push_back(findRole(stack.layers.at(layer), roles.front())->tensor);
    }
    reportMissing(subject, std::move(keys),
                  fmt::format("{} {} {}, which {} {}.", listOf(names), layers.size() == 1 ? "lacks" : "lack",
                              listOf(roles), countOf(peers.size(), stack.isOfExperts ? "other expert" : "other layer"),
                              peers.size() == 1 ? "has" : "have"),
                  subject.peerKeysOf(peers));
}

void rolesThatPeersHave(Subject& subject, const Stack& stack)
{
    // Only the commonest kinds can be the standard, which keeps the work linear in a list of unlike things.
    constexpr std::size_t mostStandards = 8;
    const std::vector<Layers> kinds = kindsOfLayers(stack);
    for (const Layers& layers : kinds) {
        Gap gap;
        for (const Layers& fuller : std::span(kinds).first(std::min(kinds.size(), mostStandards))) {
            auto roles = rolesLacking(subject, stack.layers.at(layers.front()), stack.layers.at(fuller.front()));
            const bool isCloser = gap.fuller == nullptr || (roles.size() < gap.roles.size() && fuller.size() > 1);
            if (!roles.empty() && isCloser) {
                gap = {&fuller, std::move(roles)};
            }
        }
        if (gap.fuller != nullptr && isLoss(subject, stack, layers, gap)) {
            reportGap(subject, stack, layers, gap);
        }
    }
}

/// A converter that has no rule for one role drops it from every layer, so that no peer has it either.
void rolesThatNoLayerHas(Subject& subject, const Stack& stack)
{
    std::set<std::string_view> roles;
    for (const auto& [number, layer] : stack.layers) {
        std::ranges::transform(layer, std::inserter(roles, roles.end()), &Stack::Member::role);
    }
    for (const std::string_view role : roles) {
        for (const std::string& needed : rolesImpliedBy(role)) {
            // The module may be there under other names: quantized, wrapped, or split into factors.
            const std::string_view stem = moduleOf(needed).substr(0, moduleOf(needed).rfind("_proj"));
            if (const auto next = roles.lower_bound(stem); next != roles.end() && next->starts_with(stem)) {
                continue;
            }
            std::vector<std::string> keys;
            for (const auto& [number, layer] : stack.layers) {
                if (findRole(layer, role) != nullptr) {
                    keys.push_back(stack.keyOf(number, needed));
                }
            }
            reportMissing(
                subject, keys,
                fmt::format("No layer of {} has {}, which belongs with {}.", moduleOf(stack.prefix), needed, role));
        }
    }
}

void absentExperts(Subject& subject, std::span<const Stack* const> stacks)
{
    std::map<std::uint64_t, std::size_t> votes;
    for (const Stack* stack : stacks) {
        ++votes[stack->layers.rbegin()->first + 1];
    }
    const auto [most, voters] = *votes.rbegin();
    const auto declared = isOfAnotherModality(stacks.front()->prefix)
                              ? std::nullopt
                              : declaredSizeOf(subject.checkpoint, SizeField::Experts);
    const bool isDeclared = declared && declared->size >= most;
    // Without a config, layers may have been pruned to different counts.
    const std::uint64_t usual = voters >= 2 && voters + 1 >= stacks.size() ? most : 0;

    constexpr std::size_t mostNamed = 2000;
    std::vector<std::string> names;
    std::vector<std::string> keys;
    std::vector<std::size_t> peers;
    for (const Stack* stack : stacks) {
        const std::uint64_t expected = isDeclared ? declared->size : std::max(usual, stack->layers.rbegin()->first + 1);
        const Stack::Layer& model = stack->layers.begin()->second;
        // A file with a later range of experts is one rank's share.
        if (expected == stack->layers.size() || (!isDeclared && 2 * stack->layers.size() <= expected)) {
            continue;
        }
        for (std::uint64_t expert = 0; expert < expected && names.size() < mostNamed; ++expert) {
            if (!stack->layers.contains(expert)) {
                names.push_back(stack->nameOf(expert));
                std::ranges::transform(model, std::back_inserter(keys),
                                       [&](const auto& member) { return stack->keyOf(expert, member.role); });
            } else if (const Stack::Member* peer = findRole(stack->layers.at(expert), model.front().role)) {
                peers.push_back(peer->tensor);
            }
        }
    }
    const std::string source = isDeclared
                                   ? fmt::format("{} declares {}", declared->key, countOf(declared->size, "expert"))
                                   : "The other experts are there";
    reportMissing(subject, keys, fmt::format("{}, but nothing is stored for {}.", source, listOf(names)),
                  subject.peerKeysOf(peers));
}

void absentExperts(Subject& subject)
{
    std::map<std::string, std::vector<const Stack*>> byRole;
    for (const Stack& stack : subject.structure.stacks) {
        if (stack.isOfExperts) {
            byRole[roleOf(stack.prefix)].push_back(&stack);
        }
    }
    for (const auto& [role, stacks] : byRole) {
        absentExperts(subject, stacks);
    }
}

void finalNorm(Subject& subject, const Stack& stack)
{
    const std::string_view parent = moduleOf(moduleOf(stack.prefix));
    std::optional<std::string_view> name;
    for (const Stack::Member& member : stack.layers.rbegin()->second) {
        name = name ? name : finalNormAfter(member.role);
    }
    // A tower that feeds another model may end with no norm.
    if (!name || stack.layers.size() < 2 || isOfAnotherModality(parent) || layerKeyOf(parent)) {
        return;
    }
    bool hasTokens = *name == "final_layer_norm";
    for (const std::size_t i : subject.structure.outside) {
        const std::string_view key = subject.structure.keys[i];
        const ModuleKind kind = isUnder(key, parent) ? meaningOf(key).module : ModuleKind::Other;
        const bool isFinal = kind == ModuleKind::Norm || (contains(key, "final") && isUnder(key, parent));
        if (isFinal && !isOfAnotherModality(key.substr(parent.size()))) {
            return;
        }
        hasTokens |= kind == ModuleKind::TokenEmbedding;
        name = contains(key, "embed_in.") ? "final_layer_norm" : name;
    }
    if (hasTokens) {
        const std::string key = joinKey(parent, *name) + ".weight";
        reportMissing(subject, {key},
                      fmt::format("No final norm, such as {}, follows {}.", key, moduleOf(stack.prefix)));
    }
}

void normsWithOnlyABias(Subject& subject)
{
    std::unordered_map<std::string_view, std::size_t> tensorsIn;
    for (const std::size_t i : subject.structure.outside) {
        ++tensorsIn[moduleOf(subject.structure.keys[i])];
    }
    for (const std::size_t i : subject.structure.outside) {
        const std::string_view key = subject.structure.keys[i];
        if (lastPart(key) == "bias" && tensorsIn[moduleOf(key)] == 1 && meaningOf(key).module == ModuleKind::Norm) {
            const std::string weight = joinKey(moduleOf(key), "weight");
            reportMissing(subject, {weight}, fmt::format("{} is missing, though its bias is there.", weight));
        }
    }
}

void headAndEmbedding(Subject& subject)
{
    const Checkpoint& checkpoint = subject.checkpoint;
    const auto vocabulary = declaredSizeOf(checkpoint, SizeField::Vocabulary);
    const PlainValue* classes = checkpoint.findValue("config.architectures");
    if (!vocabulary || classes == nullptr) {
        return;
    }
    // Either may go by a name that we do not know, so count whatever has a row for each token.
    const std::optional<HeadTie> tie = headTieOf(checkpoint);
    const std::uint64_t rows = tie ? tie->embedding->values->shape().front() : vocabulary->size;
    const auto tables = subject.tensorsWhere([&](std::size_t i) {
        const Shape& shape = subject.shapeOf(i);
        const std::string_view key = subject.structure.keys[i];
        const bool hasRows = shape.size() >= 2 && std::ranges::find(shape, rows) != shape.end();
        return !key.empty() && (hasRows ? !layerKeyOf(key) || contains(key, "head") || contains(key, "embed")
                                        : contains(key, "lm_head"));
    });
    if (tie && tie->isCausalModel && !tie->isTied && tie->head == nullptr && tables.size() == 1) {
        const std::string_view key = tie->embedding->key;
        const std::size_t root = key.find("language_model.model.");
        const std::string head = root == std::string_view::npos ? tie->headKey : "language_model." + tie->headKey;
        reportMissing(subject, {head},
                      fmt::format("{} is missing, though the config does not tie it to {}.", head, key));
    }
    const PlainValue* tied = checkpoint.findValue(tiedSetting);
    const bool isUntied = tied != nullptr && !tied->value.isTrue();
    const auto stack = std::ranges::find(subject.structure.stacks, "model.layers.", &Stack::prefix);
    const bool hasAnyEmbedding = std::ranges::any_of(
        subject.structure.outside, [&](std::size_t i) { return contains(subject.structure.keys[i], "emb"); });
    if (!tie && !hasAnyEmbedding && tables.size() <= (isUntied ? 1 : 0) && stack != subject.structure.stacks.end() &&
        stack->layers.size() > 1 && contains(classes->value.display(), "ForCausalLM")) {
        const std::string key = "model.embed_tokens.weight";
        reportMissing(subject, {key}, fmt::format("No token embedding, such as {}, is stored.", key));
    }
}

} // namespace

void missingTensors(Subject& subject)
{
    if (!subject.isWhole()) {
        return;
    }
    for (const Stack& stack : subject.structure.stacks) {
        subject.job.throwIfStopped();
        rolesThatPeersHave(subject, stack);
        // Outside language models, the same names are used more freely.
        if (stack.isDeclared && !isOfAnotherModality(stack.prefix) && !subject.tokenEmbeddings().empty()) {
            rolesThatNoLayerHas(subject, stack);
        }
    }
    absentExperts(subject);
    // A pipeline stage or a shard that is gone takes the ends of the model with it.
    if (declaresModel(subject.checkpoint) && !subject.hasFound("missing-layers")) {
        for (const Stack& stack : subject.structure.stacks) {
            if (stack.isDeclared) {
                finalNorm(subject, stack);
            }
        }
        normsWithOnlyABias(subject);
        headAndEmbedding(subject);
    }
}

} // namespace wscope::checks
