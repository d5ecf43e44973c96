#include "core/formats/deepspeed/parameter_state.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/kernels/elements.h"

namespace wscope::deepspeed {
namespace {

using pickle::Node;

std::optional<Value> stepAt(Node step, StateFile& file)
{
    const std::optional<Tensor> tensor = file.tensors.at(step);
    if (!tensor || tensor->elements() != 1 || !isPlain(tensor->dtype()) || !tensor->isReadable()) {
        return step.number() ? std::optional(Value(*step.number())) : std::nullopt;
    }
    std::array<std::byte, 8> bytes{};
    tensor->stored->read({0, 1}, std::span(bytes).first(tensor->bytes()));
    return Value(doubleAt(tensor->dtype(), bytes.data()));
}

PlainValue valueUnder(std::initializer_list<std::pair<StepKind, std::string_view>> path, Value value)
{
    PlainValue plain{.value = std::move(value)};
    for (const auto& [kind, text] : path) {
        appendStep(plain.key, plain.nesting, kind, text);
    }
    return plain;
}

} // namespace

/// An elastic checkpoint has a plain list of states.
Node stateOfBuffer(Node inner, std::size_t buffer)
{
    const Node states = inner["state"];
    for (std::size_t i = 0; i < states.size(); ++i) {
        if (states.key((buffer + i) % states.size()).count() == buffer) {
            return states.value((buffer + i) % states.size());
        }
    }
    return inner.item(buffer);
}

void listStep(StateFile& file, Node step, std::span<const NamedShape> parameters, CheckpointBuilder& builder)
{
    using enum StepKind;
    const std::optional<Value> value = stepAt(step, file);
    for (const NamedShape& parameter : parameters.first(value ? parameters.size() : 0)) {
        builder.checkpoint.values.push_back(valueUnder(
            {{TextKey, "optimizer"}, {TextKey, "state"}, {TextKey, parameter.name}, {TextKey, "step"}}, *value));
    }
}

void listSettings(StateFile& file, Node inner, const BufferLayout& layout, CheckpointBuilder& builder)
{
    using enum StepKind;
    pytorch::StateWalker walker(file.tensors, builder);
    std::vector<bool> listed(layout.size());
    const Node groups = inner["param_groups"];
    for (std::size_t g = 0; g < groups.size(); ++g) {
        const Node group = groups.item(g);
        for (std::size_t i = 0; i < group.size(); ++i) {
            PlainValue setting = valueUnder({{TextKey, "optimizer"},
                                             {TextKey, "param_groups"},
                                             {ListItem, std::to_string(g)},
                                             {TextKey, group.key(i).text()}},
                                            {});
            if (group.key(i).text() != "params") {
                if (!file.tensors.at(group.value(i))) {
                    walker.walk(group.value(i), setting.key, setting.nesting);
                }
                continue;
            }
            Value::Items names;
            for (const std::uint64_t buffer : group.value(i).counts().value_or(Shape())) {
                if (buffer < layout.size() && !listed[buffer]) {
                    listed[buffer] = true;
                    std::ranges::transform(layout[buffer], std::back_inserter(names), &NamedShape::name);
                }
            }
            setting.value = Value::list(std::move(names));
            builder.checkpoint.values.push_back(std::move(setting));
        }
    }
    for (std::size_t buffer = 0; buffer < layout.size(); ++buffer) {
        listStep(file, stateOfBuffer(inner, buffer)["step"], layout[buffer], builder);
    }
}

} // namespace wscope::deepspeed
