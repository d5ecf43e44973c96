#include "core/base/numbers.h"
#include "core/edit/casting.h"
#include "core/edit/edited_sources.h"
#include "core/edit/operations.h"
#include "core/kernels/elements.h"
#include "core/tensor/mapped_source.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope::operations {
namespace {

enum class Integers { Refused, Allowed };

/// Returns the tensors under the keys whose values can be changed. Within a group the others are passed over, but one
/// that is named by its own key is refused.
std::vector<std::size_t> editableTensors(const Checkpoint& checkpoint, const Arguments& arguments, Integers integers)
{
    const std::vector<std::string> keys = arguments.texts("keys");
    const std::unordered_set<std::string_view> named(keys.begin(), keys.end());
    const std::vector<bool> spared = sparedFromCasts(checkpoint);
    std::vector<std::size_t> tensors = tensorsUnder(checkpoint, keys);
    std::erase_if(tensors, [&](std::size_t i) { return spared[i] && !named.contains(checkpoint.tensors[i].key); });
    for (const std::size_t i : tensors) {
        const Tensor& tensor = checkpoint.tensors[i];
        requirePlain(tensor);
        if (!isFloat(tensor.dtype()) && integers == Integers::Refused) {
            refuse(fmt::format("'{}' is {}, and this edit is for floating-point tensors", tensor.key,
                               nameOf(tensor.dtype())),
                   "change its dtype first");
        }
    }
    if (tensors.empty()) {
        refuse("there is no floating-point tensor to change");
    }
    return tensors;
}

/// The number as the dtype holds it. Refuses one that it cannot.
double heldAs(DType dtype, double number)
{
    return doubleAt(dtype, elementOf(dtype, formatExact(number)).data());
}

template <typename Function>
SourcePtr mapEach(const Tensor& tensor, Function function)
{
    return mappedSource(tensor.dtype(), tensor.stored, nullptr,
                        [function](std::span<double> values, std::span<const double>) {
                            std::ranges::transform(values, values.begin(), function);
                        });
}

} // namespace

void fill(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const Tensor& tensor = tensorAt(checkpoint, arguments.text("key"));
    requirePlain(tensor);
    const Shape start = arguments.sizes("start");
    const Shape sizes = arguments.sizes("sizes");
    const Shape& shape = tensor.shape();
    bool inside = start.size() == shape.size() && sizes.size() == shape.size();
    for (std::size_t axis = 0; inside && axis < shape.size(); ++axis) {
        inside = start[axis] <= shape[axis] && sizes[axis] <= shape[axis] - start[axis];
    }
    if (!inside) {
        refuse(fmt::format("a box of {} at {} is not inside '{}', whose shape is {}", formatShape(sizes),
                           formatIndex(start), tensor.key, formatIndex(shape)));
    }
    const SourcePtr patched =
        patchedSource(tensor.stored, start, sizes, elementOf(tensor.dtype(), arguments.text("value")));
    replaceSources(checkpoint, std::array{static_cast<std::size_t>(&tensor - checkpoint.tensors.data())},
                   [&](const Tensor&) { return SourcePtr(patched); });
}

void scale(Checkpoint& checkpoint, const Arguments& arguments, const Job& job)
{
    const double factor = arguments.number("factor");
    if (!std::isfinite(static_cast<float>(factor))) {
        refuse(fmt::format("{} is no factor to scale by", formatNumber(factor)));
    }
    std::vector<SourcePtr> growing;
    replaceSources(checkpoint, editableTensors(checkpoint, arguments, Integers::Refused), [&](const Tensor& tensor) {
        if (factor == 1) {
            return tensor.stored;
        }
        // PyTorch multiplies in float32 for every narrower dtype.
        const double rounded = tensor.dtype() == DType::Float64 ? factor : static_cast<float>(factor);
        SourcePtr scaled = mapEach(tensor, [rounded](double value) { return value * rounded; });
        if (std::abs(factor) > 1) {
            growing.push_back(scaled);
        }
        return scaled;
    });
    tryReading(growing, job);
}

void clamp(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    const std::optional<double> low = arguments.optionalNumber("min");
    const std::optional<double> high = arguments.optionalNumber("max");
    if ((!low && !high) || !(low.value_or(-INFINITY) <= high.value_or(INFINITY))) {
        refuse("a clamp needs a minimum, a maximum, or both in that order");
    }
    replaceSources(checkpoint, editableTensors(checkpoint, arguments, Integers::Allowed), [&](const Tensor& tensor) {
        const double from = low ? heldAs(tensor.dtype(), *low) : -HUGE_VAL;
        const double to = high ? heldAs(tensor.dtype(), *high) : HUGE_VAL;
        return mapEach(tensor, [from, to](double value) { return std::clamp(value, from, to); });
    });
}

void replaceNotFinite(Checkpoint& checkpoint, const Arguments& arguments, const Job&)
{
    replaceSources(checkpoint, editableTensors(checkpoint, arguments, Integers::Refused), [&](const Tensor& tensor) {
        const auto held = [&](std::string_view name) {
            const std::optional<double> number = arguments.optionalNumber(name);
            return number ? std::optional(heldAs(tensor.dtype(), *number)) : std::nullopt;
        };
        return mapEach(tensor,
                       [nan = held("nan"), inf = held("inf"), negativeInf = held("negative_inf")](double value) {
                           if (std::isnan(value)) {
                               return nan.value_or(value);
                           }
                           if (std::isinf(value)) {
                               return (value > 0 ? inf : negativeInf).value_or(value);
                           }
                           return value;
                       });
    });
}

} // namespace wscope::operations
