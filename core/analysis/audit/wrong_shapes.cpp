#include "core/analysis/audit/wrong_shapes.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope::checks {
namespace {

/// To change its shape the tensor must be deleted first, which would take its optimizer state along.
std::shared_ptr<const Repair> replacementFor(const Subject& subject, std::size_t tensor)
{
    return subject.links.parameterOf[tensor] ? nullptr : offer(repairs::TakeFromCheckpoint{});
}

/// A tensor whose shape is not that of most of its role.
struct Oddity {
    Stack::Member member;
    Shape usual;
    std::shared_ptr<const std::vector<std::size_t>> peers;
    std::size_t sharers = 0; // the tensors of the role that have this same shape
};

using Oddities = std::map<std::uint64_t, std::vector<Oddity>>;

void addOddities(const Subject& subject, const Stack& stack, std::span<const std::uint64_t> layers, Oddities& oddities)
{
    std::map<std::string_view, std::map<Shape, std::vector<std::pair<std::uint64_t, std::size_t>>>> byRole;
    for (const std::uint64_t layer : layers) {
        for (const auto& [role, tensor] : stack.layers.at(layer)) {
            if (subject.hasShape(tensor)) {
                byRole[role][subject.shapeOf(tensor)].emplace_back(layer, tensor);
            }
        }
    }
    const std::size_t fewestPeers = stack.isDeclared || stack.isOfExperts ? 2 : 3;
    for (const auto& [role, shapes] : byRole) {
        const auto usual = std::ranges::max_element(shapes, {}, [](const auto& entry) { return entry.second.size(); });
        std::size_t all = 0;
        std::ranges::for_each(shapes, [&](const auto& entry) { all += entry.second.size(); });
        if (shapes.size() == 1 || usual->second.size() < fewestPeers || 2 * usual->second.size() < all ||
            isAdapterKey(role)) {
            continue;
        }
        const auto peers = std::make_shared<std::vector<std::size_t>>();
        std::ranges::transform(usual->second, std::back_inserter(*peers),
                               [](const auto& holder) { return holder.second; });
        for (const auto& [shape, holders] : shapes) {
            for (const auto& [layer, tensor] : holders) {
                if (holders.size() < peers->size()) {
                    oddities[layer].push_back({{role, tensor}, usual->first, peers, holders.size()});
                }
            }
        }
    }
}

Oddities odditiesOf(const Subject& subject, const Stack& stack)
{
    std::vector<std::vector<std::uint64_t>> kinds = kindsOfLayers(stack);
    for (; stack.isDeclared && kinds.size() > 1; kinds.pop_back()) {
        kinds.front().insert(kinds.front().end(), kinds.back().begin(), kinds.back().end());
    }
    Oddities oddities;
    for (const std::vector<std::uint64_t>& layers : kinds) {
        addOddities(subject, stack, layers, oddities);
    }
    return oddities;
}

/// True if both its roles and the config set a layer apart, as with a hybrid's only layer of attention.
bool isOfItsOwnKind(const Subject& subject, const Stack& stack, std::uint64_t layer)
{
    const std::vector<std::vector<std::uint64_t>> byRoles = kindsOfLayers(stack);
    const std::vector<std::string> byConfig = subject.declaredKindsOf(stack);
    return std::ranges::find(byRoles, std::vector{layer}) != byRoles.end() &&
           std::ranges::count(byConfig, byConfig[layer]) == 1;
}

/// A layer that is meant to have another width has it in two modules at least: one's output is the next one's input.
bool isFault(const Subject& subject, const Stack& stack, const Oddities& oddities, std::uint64_t layer,
             const Oddity& odd)
{
    const Shape& shape = subject.shapeOf(odd.member.tensor);
    const bool isRegular = stack.isDeclared || stack.isOfExperts;
    const bool isFlattened = shape.size() == 1 && odd.usual.size() > 1 && shape[0] == elementCount(odd.usual);
    if (isFlattened || (isTransposed(shape, odd.usual) && (isRegular || contains(odd.member.role, ".")))) {
        return true;
    }
    const bool differsInKernel =
        shape.size() > 2 && odd.usual.size() > 2 && shape[0] == odd.usual[0] && shape[1] == odd.usual[1];
    if (odd.sharers > 1 || (differsInKernel && !isRegular && !contains(odd.member.role, "expert"))) {
        return false;
    }
    const bool isAlone = std::ranges::all_of(oddities.at(layer), [&](const Oddity& other) {
        return moduleOf(other.member.role) == moduleOf(odd.member.role);
    });
    if (stack.isOfExperts) {
        return isAlone;
    }
    if (stack.isDeclared && isAlone) {
        return !isOfItsOwnKind(subject, stack, layer);
    }
    if (stack.isDeclared) {
        if (oddities.size() > 1 || stack.isEdge(layer)) {
            return false;
        }
        const std::vector<std::string> kinds = subject.declaredKindsOf(stack);
        return std::ranges::count(kinds, kinds[layer]) > 1;
    }
    // The first block takes its input from elsewhere, and a block of one matrix passes its width on to the next.
    const auto matrices = std::ranges::count_if(
        stack.layers.at(layer), [&](const auto& member) { return subject.shapeOf(member.tensor).size() >= 2; });
    const bool feedsNext = std::ranges::any_of(std::array{layer - 1, layer + 1}, [&](std::uint64_t other) {
        return oddities.contains(other) && oddities.at(other).front().sharers == 1;
    });
    const bool keepsOutputs = !shape.empty() && !odd.usual.empty() && shape[0] == odd.usual[0];
    if (layer == stack.layers.begin()->first) {
        return isAlone && matrices > 1 && !keepsOutputs && shape.size() > 1 &&
               isProjection(meaningOf(odd.member.role).module);
    }
    return isAlone &&
           (matrices > 1 || (!stack.isEdge(layer) && !feedsNext && !keepsOutputs && contains(odd.member.role, ".")));
}

void shapesAgainstPeers(Subject& subject, const Stack& stack)
{
    const Oddities oddities = odditiesOf(subject, stack);
    for (const auto& [layer, odd] : oddities) {
        std::vector<const Oddity*> faults;
        for (const Oddity& each : odd) {
            if (!subject.explained[each.member.tensor] && isFault(subject, stack, oddities, layer, each)) {
                faults.push_back(&each);
            }
        }
        if (faults.empty()) {
            continue;
        }
        std::ranges::stable_sort(faults, std::greater(), [](const Oddity* each) { return each->usual.size(); });
        const Oddity& first = *faults.front();
        Finding finding = wrongShapeFinding(subject, first.member.tensor, first.usual,
                                            fmt::format("where {} have", countOf(first.peers->size(), "peer")));
        finding.peers = subject.peerKeysOf(*first.peers);
        for (const Oddity* other : std::span(faults).subspan(1)) {
            finding.keys.push_back(subject.keyOf(other->member.tensor));
            finding.repair = replacementFor(subject, other->member.tensor);
        }
        if (faults.size() > 1) {
            finding.message += fmt::format(" In the same layer, {} too.",
                                           countOf(faults.size() - 1, "more tensor differs", "more tensors differ"));
        }
        std::ranges::for_each(faults, [&](const Oddity* each) { subject.explained[each->member.tensor] = true; });
        subject.findings.push_back(std::move(finding));
    }
}

} // namespace

bool isTransposed(Shape shape, const Shape& wanted)
{
    if (shape.size() < 2 || shape == wanted) {
        return false;
    }
    std::swap(shape[0], shape[1]);
    return shape == wanted;
}

Finding wrongShapeFinding(const Subject& subject, std::size_t tensor, const Shape& wanted, const std::string& standard)
{
    const Shape& shape = subject.shapeOf(tensor);
    Finding finding{.keys = {subject.keyOf(tensor)},
                    .why = std::string(loaderStops),
                    .remedy = "Take it from another checkpoint of this model, or convert this one again.",
                    .repair = replacementFor(subject, tensor)};
    std::string_view cause;
    if (isTransposed(shape, wanted)) {
        cause = ": it is transposed";
        finding.remedy = "Transpose it, if a converter turned it, or take it from another checkpoint.";
        finding.repair = offer(repairs::Transpose{});
    } else if (shape.size() == 1 && elementCount(shape) == elementCount(wanted)) {
        cause = ": it is flattened";
        finding.remedy = "Give it its shape again.";
        finding.repair = offer(repairs::Reshape{wanted});
    } else if (shape.size() == wanted.size() && elementCount(shape) < elementCount(wanted)) {
        cause = ": it is cut short";
    }
    finding.message = fmt::format("{} has shape {}, {} {}{}.", subject.keyOf(tensor), formatShape(shape), standard,
                                  formatShape(wanted), cause);
    return finding;
}

void wrongShapes(Subject& subject)
{
    if (subject.hasFound("rank-piece")) {
        return;
    }
    // Experts go first, as a layer holds one of them to stand for the rest.
    for (const bool experts : {true, false}) {
        for (const Stack& stack : subject.structure.stacks) {
            subject.job.throwIfStopped();
            if (stack.isOfExperts == experts) {
                shapesAgainstPeers(subject, stack);
            }
        }
    }
    shapesAgainstConfig(subject);
}

} // namespace wscope::checks
