#include "core/layouts/key_head_copies.h"

#include "core/layouts/rows.h"

#include <fmt/format.h>

namespace wscope::layouts {
namespace {

enum class Order { Neighbours, Repeated };

/// The `copy`-th copy of every head.
SourcePtr copyOf(const SourcePtr& stored, Order order, const Model& model, std::uint64_t copy)
{
    const std::uint64_t rows = model.keyHeads * model.headSize;
    return order == Order::Repeated ? rowRange(stored, copy * rows, rows)
                                    : rowsOfEachGroup(stored, model.keyHeads, copy * model.headSize, model.headSize);
}

bool liesIn(Order order, std::span<Placed* const> keysAndValues, const Model& model, std::uint64_t copies,
            const Job& job)
{
    for (const Placed* stored : keysAndValues) {
        for (std::uint64_t copy = 1; copy < copies; ++copy) {
            if (!holdSameValues(copyOf(stored->source, order, model, 0), copyOf(stored->source, order, model, copy),
                                job)) {
                return false;
            }
        }
    }
    return true;
}

bool hasRows(const SourcePtr& source, std::size_t axis, std::uint64_t rows)
{
    return source->shape().size() > axis && source->shape()[axis] == rows && source->elements() > 0;
}

} // namespace

std::string dropKeyHeadCopies(PlacedTensors& placed, const Model& model, std::uint64_t ranks, const std::string& where,
                              const Job& job)
{
    const std::uint64_t copies = ranks / model.keyHeads;
    if (copies < 2 || ranks % model.keyHeads != 0 || model.heads % ranks != 0) {
        return {};
    }
    std::vector<Placed*> keysAndValues;
    for (auto& [place, tensor] : placed) {
        if ((place.slot == Slot::Key || place.slot == Slot::Value) &&
            hasRows(tensor.source, 0, ranks * model.headSize)) {
            keysAndValues.push_back(&tensor);
        }
    }
    if (keysAndValues.empty()) {
        return {};
    }
    const Order order =
        liesIn(Order::Neighbours, keysAndValues, model, copies, job) ? Order::Neighbours : Order::Repeated;
    if (order == Order::Repeated && !liesIn(order, keysAndValues, model, copies, job)) {
        throw Error(ErrorKind::Invalid, where,
                    fmt::format("the config has {} key/value heads, but those of its {} ranks are not copies of so few",
                                model.keyHeads, ranks),
                    "check num_key_value_heads, and that all the files come from one save");
    }
    for (Placed* tensor : keysAndValues) {
        tensor->source = copyOf(tensor->source, order, model, 0);
    }
    for (auto& [place, tensor] : placed) {
        const std::size_t axis = place.slot == Slot::Output ? 1 : 0;
        if (order == Order::Repeated && (place.slot == Slot::Query || place.slot == Slot::Output) &&
            hasRows(tensor.source, axis, model.heads * model.headSize)) {
            tensor.source = swapBlocks(tensor.source, axis, copies, model.keyHeads);
        }
    }
    return fmt::format("Each key/value head is stored {} times, {}. One copy is kept.", copies,
                       order == Order::Repeated
                           ? "with all the heads in turn as on Trn1, so Q and O are reordered to suit"
                           : "on neighbouring ranks as on Trn2");
}

} // namespace wscope::layouts
