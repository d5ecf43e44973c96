#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/edit/operations.h"
#include "core/edit/surgery/renumbering.h"
#include "core/edit/surgery/sizes.h"
#include "core/edit/surgery/slices.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

using operations::refuse;

bool isAmong(std::string_view name, std::string_view names)
{
    return std::ranges::count(split(names, ' '), name) > 0;
}

bool isShared(std::string_view key)
{
    return contains(key, "shared") || contains(key, "shexp");
}

bool isRouter(const Tensor& tensor)
{
    const KeyMeaning meaning = meaningOf(tensor.key);
    return !meaning.expert && !isShared(tensor.key) && !tensor.isCompanion &&
           (meaning.module == ModuleKind::Router || isRouterBias(tensor.key));
}

bool isStack(const Tensor& tensor)
{
    const KeyMeaning meaning = meaningOf(tensor.key);
    const bool isOfMixture = contains(tensor.key, "moe") && tensor.shape().size() == 3;
    return (meaning.isOfExperts || isOfMixture) && !meaning.expert && !isShared(tensor.key) && !tensor.shape().empty();
}

std::optional<std::size_t> expertAxisOf(const Tensor& tensor, std::uint64_t count)
{
    const Shape& shape = tensor.shape();
    if (isRouter(tensor)) {
        const auto found = std::ranges::find(shape, count);
        if (found == shape.end() && shape.size() == 2) {
            refuse(fmt::format("the router '{}' has shape {}, and no row for each of {}", tensor.key,
                               formatIndex(shape), countOf(count, "expert")));
        }
        return found == shape.end() ? std::nullopt : std::optional<std::size_t>(found - shape.begin());
    }
    if (!isStack(tensor) || (shape.front() != count && tensor.isCompanion)) {
        return std::nullopt;
    }
    if (shape.front() != count) {
        refuse(fmt::format("'{}' has shape {}, and is no stack of {}", tensor.key, formatIndex(shape),
                           countOf(count, "expert")));
    }
    return 0;
}

/// A router first chooses among equal groups of neighbouring experts.
void requireEqualGroups(const PlainValue& setting, std::uint64_t count, std::span<const std::uint64_t> order)
{
    const std::uint64_t groups = setting.value.unsignedInteger().value_or(1);
    for (std::size_t i = 0; i < order.size() && groups > 1; ++i) {
        if (order.size() % groups != 0 || order[i] * groups / count != i * groups / order.size()) {
            refuse(fmt::format("{} puts the experts in {} groups", setting.key, groups),
                   "keep as many from each group, in the order of the groups");
        }
    }
}

void followExperts(Checkpoint& checkpoint, std::uint64_t count, std::span<const std::uint64_t> order)
{
    for (PlainValue& value : checkpoint.values) {
        const std::string_view name = lastPart(value.key);
        const std::optional<std::uint64_t> number = value.value.unsignedInteger();
        if (value.origin == ValueOrigin::State || !number) {
            continue;
        }
        if (isAmong(name, "n_routed_experts num_local_experts num_experts moe_num_experts expert_count") &&
            number == count) {
            value.value = order.size();
        } else if (isAmong(name, "n_group expert_group_count")) {
            requireEqualGroups(value, count, order);
        } else if (isAmong(name,
                           "num_experts_per_tok experts_per_token expert_used_count moe_k moe_topk top_k_experts") &&
                   number > order.size()) {
            refuse(fmt::format("{} sends each token to {}", value.key, countOf(*number, "expert")),
                   "keep at least as many, or lower that setting first");
        }
    }
}

std::set<std::uint64_t> numberedExpertsOf(const Checkpoint& checkpoint)
{
    std::set<std::uint64_t> experts;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (const auto place = operations::findNumber(tensor.key, namesExperts)) {
            experts.insert(place->number);
        }
    }
    return experts;
}

} // namespace

std::uint64_t expertCountOf(const Checkpoint& checkpoint)
{
    if (const std::optional<DeclaredSize> declared = declaredSizeOf(checkpoint, SizeField::Experts)) {
        return declared->size;
    }
    if (const std::set<std::uint64_t> experts = numberedExpertsOf(checkpoint); !experts.empty()) {
        return *experts.rbegin() + 1;
    }
    const auto stack = std::ranges::find_if(checkpoint.tensors, isStack);
    return stack == checkpoint.tensors.end() ? 0 : stack->shape().front();
}

void operations::keepExperts(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::uint64_t count = expertCountOf(checkpoint);
    const std::set<std::uint64_t> numbered = numberedExpertsOf(checkpoint);
    const std::vector<std::uint64_t> order = arguments.sizes("experts");
    if (numbered.empty() && std::ranges::none_of(checkpoint.tensors, isStack)) {
        refuse("this checkpoint has no experts under a usual name");
    }
    if (order.empty()) {
        refuse("at least one expert must be kept");
    }
    for (const std::uint64_t expert : order) {
        if (expert >= count || (!numbered.empty() && !numbered.contains(expert))) {
            refuse(fmt::format("there is no expert {} among the {}", expert, count), "experts count from 0");
        }
    }
    if (std::ranges::none_of(checkpoint.tensors, isRouter)) {
        refuse("no router was found, and its rows must follow the experts");
    }
    followExperts(checkpoint, count, order);
    editSlices(
        checkpoint, [&](const Tensor& tensor) { return expertAxisOf(tensor, count); },
        [&](const Tensor& tensor, std::size_t axis, bool) {
            // Each expert of a quantized stack has codes and scales of its own, so those move as they are.
            const bool isSelfContained = tensor.encoding || infoOf(tensor.dtype()).kind == DTypeKind::Block;
            if (!isStack(tensor) || !isSelfContained) {
                requirePlain(tensor);
            }
            return gatheredSource(tensor.stored, axis, order);
        });
    if (!numbered.empty()) {
        renumber(checkpoint, namesExperts, order);
    }
}

} // namespace wscope
