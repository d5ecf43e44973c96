#include "core/edit/surgery/layers.h"

#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"
#include "core/conventions/wrappers.h"
#include "core/edit/operations.h"
#include "core/edit/surgery/layer_config.h"
#include "core/edit/surgery/renumbering.h"
#include "core/training/optimizer_state.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

namespace wscope {
namespace {

using operations::refuse;

bool isContainer(std::string_view part)
{
    return isWeightsRoot(part) || namesCopyOfModel(part) || isOptimizerKey(part) || isElementwiseState(part) ||
           isMasterState(part) || isDigits(part) || part == "state" || part == "param_groups" || part == "param";
}

/// The name that a list has in the model, in its copies and in its optimizer alike: "layers" for "ema.model.layers".
std::string bareNameOf(std::string_view stack)
{
    std::string name = withoutWrappers(stack);
    for (std::size_t dot = 0; (dot = name.find('.')) != std::string::npos && isContainer(name.substr(0, dot));) {
        name.erase(0, dot + 1);
    }
    return name;
}

operations::ListTest testFor(std::string_view stack)
{
    return [name = bareNameOf(stack)](std::string_view prefix) {
        // A quantization's settings may be keyed by module.
        const std::string_view inner = prefix.substr(prefix.starts_with("config.quant") ? prefix.find('.', 7) + 1 : 0);
        return lastPart(inner) == lastPart(name) && bareNameOf(inner) == name;
    };
}

std::set<std::uint64_t> storedLayersOf(const Checkpoint& checkpoint, const operations::ListTest& isList)
{
    std::set<std::uint64_t> layers;
    for (const Tensor& tensor : checkpoint.tensors) {
        if (const auto place = operations::findNumber(tensor.key, isList)) {
            layers.insert(place->number);
        }
    }
    return layers;
}

std::string stackToEdit(const std::vector<LayerList>& lists)
{
    if (std::ranges::count(lists, true, &LayerList::isMain) == 1) {
        return lists.front().stack;
    }
    std::vector<std::string> names;
    std::ranges::transform(lists, std::back_inserter(names), &LayerList::stack);
    refuse(names.empty() ? "no list of layers has a usual name" : "the layers could be those of " + listOf(names, 6),
           "name the list in 'stack'");
}

/// T5 and its kind keep the position bias of every layer in the first.
void requireSharedBiasFirst(const Checkpoint& checkpoint, const operations::ListTest& isList,
                            std::span<const std::uint64_t> order)
{
    std::set<std::uint64_t> holders;
    for (const Tensor& tensor : checkpoint.tensors) {
        const bool isBias = contains(tensor.key, "relative_attention_bias") || contains(tensor.key, "rel_attn_embed");
        if (const auto place = isBias ? operations::findNumber(tensor.key, isList) : std::nullopt) {
            holders.insert(place->number);
        }
    }
    if (holders == std::set<std::uint64_t>{0} && (order.front() != 0 || std::ranges::count(order, 0U) > 1)) {
        refuse("layer 0 holds the position bias that all layers use", "keep it first, and only once");
    }
}

} // namespace

std::vector<LayerList> layerListsOf(const Checkpoint& checkpoint)
{
    std::vector<LayerList> lists;
    std::set<std::string_view> stacks;
    std::set<std::string> names;
    for (const Tensor& tensor : checkpoint.tensors) {
        const std::optional<LayerKey> place = layerKeyOf(tensor.key);
        if (place && stacks.insert(place->stack).second && namesLayers(place->stack) && !isOptimizerKey(place->stack) &&
            names.insert(bareNameOf(place->stack)).second) {
            const std::set<std::uint64_t> layers = storedLayersOf(checkpoint, testFor(place->stack));
            const bool isMain = !isOfAnotherModality(place->stack) && !isUnder(place->stack, "mtp");
            lists.push_back({std::string(place->stack), {layers.begin(), layers.end()}, isMain});
        }
    }
    const bool hasMain = std::ranges::any_of(lists, &LayerList::isMain);
    for (LayerList& list : lists) {
        list.isMain = list.isMain || !hasMain;
        if (const std::optional<std::uint64_t> first = firstPredictionLayerOf(checkpoint); first && list.isMain) {
            std::erase_if(list.layers, [&](std::uint64_t layer) { return layer >= *first; });
        }
    }
    std::ranges::stable_partition(lists, &LayerList::isMain);
    return lists;
}

std::vector<std::uint64_t> formerLayersOf(const Recipe& recipe)
{
    std::vector<std::uint64_t> former;
    for (const Edit& edit : recipe) {
        if (edit.operation == "keep_layers" && !isOfAnotherModality(edit.arguments["stack"].text())) {
            std::vector<std::uint64_t> layers = operations::Arguments(edit.arguments).sizes("layers");
            for (std::uint64_t& layer : layers) {
                layer = layer < former.size() ? former[layer] : layer;
            }
            former = std::move(layers);
        }
    }
    return former;
}

void operations::keepLayers(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::vector<LayerList> lists = layerListsOf(checkpoint);
    const std::string named = arguments.optionalText("stack");
    const std::string stack = named.empty() ? stackToEdit(lists) : named.substr(0, named.find_last_not_of('.') + 1);
    const ListTest isList = testFor(stack);
    std::set<std::uint64_t> stored = storedLayersOf(checkpoint, isList);
    const auto known = std::ranges::find_if(lists, [&](const LayerList& list) { return isList(list.stack); });
    const std::vector<std::uint64_t> layers =
        known != lists.end() ? known->layers : std::vector(stored.begin(), stored.end());
    std::vector<std::uint64_t> order = arguments.sizes("layers");
    if (layers.empty()) {
        refuse(fmt::format("there are no numbered layers under '{}'", stack), "list the keys to find them");
    }
    if (order.empty()) {
        refuse("at least one layer must be kept");
    }
    for (const std::uint64_t layer : order) {
        if (!std::ranges::binary_search(layers, layer)) {
            refuse(fmt::format("'{}' has no layer {}", stack, layer), "choose among " + formatRanges(layers));
        }
    }
    requireSharedBiasFirst(checkpoint, isList, order);
    const auto isEncoder = [](const LayerList& list) { return list.isMain && contains(list.stack, "encoder"); };
    const bool isSecond = contains(stack, "decoder") && std::ranges::any_of(lists, isEncoder);
    const bool isMain = known != lists.end() ? known->isMain : lists.empty();
    followLayers(checkpoint, {stack, isMain && !isSecond, layers.back() + 1, order});
    order.insert(order.end(), stored.upper_bound(layers.back()), stored.end());
    renumber(checkpoint, isList, order);
}

} // namespace wscope
