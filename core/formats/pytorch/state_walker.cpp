#include "core/formats/pytorch/state_walker.h"

#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/formats/numpy/array.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::pytorch {
namespace {

using pickle::Kind;
using pickle::Node;

std::string_view bracketsOf(Kind kind)
{
    switch (kind) {
    case Kind::Tuple:
        return "()";
    case Kind::List:
        return "[]";
    default:
        return "{}";
    }
}

// Shared references let a small pickle stand for a vast tree, so the walk has a budget, roughly in bytes of result.
constexpr std::uint64_t baseAllowance = 96 << 20;
constexpr std::uint64_t allowancePerReference = 256;
constexpr std::uint64_t mostAllowance = std::uint64_t{1} << 30U;
constexpr std::uint64_t visitCost = 160;
constexpr std::size_t longestSequence = 2'000'000;
constexpr std::uint64_t longestText = 64 << 20;

std::optional<Value> scalarAt(Node node)
{
    switch (node.kind()) {
    case Kind::None:
        return Value();
    case Kind::Bool:
        return Value(node.isTrue());
    case Kind::Integer:
        return Value(*node.integer());
    case Kind::BigInteger:
        return Value::bigInteger(node.content());
    case Kind::Float:
        return Value(*node.number());
    case Kind::Text:
    case Kind::Bytes:
        if (node.storedSize() > longestText) {
            return Value::foreign(describe(node));
        }
        return node.kind() == Kind::Text ? Value(node.content()) : Value::bytes(node.content());
    default:
        return numpy::pickledScalar(node);
    }
}

void appendDescription(Node node, int depth, std::string& out)
{
    if (node.kind() == Kind::Global || node.kind() == Kind::Object || node.kind() == Kind::Persistent) {
        out += node.name().empty() ? "object" : node.name().substr(0, 200);
        if (node.kind() != Kind::Global) {
            appendDescription(node.arguments(), depth + 1, out);
        }
    } else if (node.isSequence() || node.kind() == Kind::Dict) {
        const bool elide = depth > 4 || node.size() > 12 || (node.kind() == Kind::Dict && node.size() > 0);
        const std::string_view brackets = bracketsOf(node.kind());
        out += brackets[0];
        for (std::size_t i = 0; !elide && i < node.size() && out.size() < 300; ++i) {
            out += i == 0 ? "" : ", ";
            appendDescription(node.item(i), depth + 1, out);
        }
        out.append(elide ? "…" : "").append(1, brackets[1]);
    } else if (node.storedSize() > node.text().size()) {
        out += fmt::format("<{}>", formatBytes(node.storedSize()));
    } else {
        out += node.kind() == Kind::Text ? inQuotes(node.text()) : scalarAt(node)->display();
    }
}

bool isModule(Node node)
{
    return node.kind() == Kind::Object && node["_parameters"].kind() == Kind::Dict &&
           node["_modules"].kind() == Kind::Dict;
}

bool containsText(Node sequence, std::string_view text)
{
    for (std::size_t i = 0; i < sequence.size(); ++i) {
        if (sequence.item(i).text() == text) {
            return true;
        }
    }
    return false;
}

} // namespace

std::string describe(Node node)
{
    std::string text;
    appendDescription(node, 0, text);
    return text;
}

StateWalker::StateWalker(TensorFinder& tensors, CheckpointBuilder& builder, Recogniser recogniser)
    : m_tensors(tensors), m_builder(builder), m_recogniser(std::move(recogniser)),
      m_allowance(
          std::min(baseAllowance + allowancePerReference * tensors.file().graph().referenceCount(), mostAllowance))
{
    m_builder.addGlobals(tensors.file().graph().globals());
}

void StateWalker::walk(Node node, std::string key, Nesting nesting)
{
    m_key = std::move(key);
    m_nesting = std::move(nesting);
    if (m_nesting.empty() && !m_key.empty()) {
        m_nesting.push_back({StepKind::TextKey, static_cast<std::uint32_t>(m_key.size())});
    }
    visit(node);
}

void StateWalker::charge(std::uint64_t bytes)
{
    m_spent += bytes;
    if (m_spent > m_allowance) {
        throw pastLimit(m_tensors.file().file()->name(), "bytes of keys and values for a pickle of its size",
                        m_allowance);
    }
}

void StateWalker::addValue(Value value)
{
    if (!m_nesting.empty() || !value.isDict()) {
        m_builder.checkpoint.values.push_back(
            {.key = m_nesting.empty() ? "value" : m_key, .nesting = compacted(m_nesting), .value = std::move(value)});
    }
}

void StateWalker::visit(Node node)
{
    charge(visitCost + m_key.size() + sizeof(KeyStep) * m_nesting.size());
    m_builder.job().throwIfStopped();
    std::optional<Tensor> tensor = m_recogniser ? m_recogniser(node, m_key) : m_tensors.at(node);
    if (tensor) {
        tensor->key = m_nesting.empty() ? "tensor" : m_key;
        tensor->nesting = compacted(m_nesting);
        m_builder.addTensor(std::move(*tensor));
    } else if (std::ranges::find(m_enclosing, node.id()) != m_enclosing.end()) {
        addValue(Value::foreign("a reference to a container around it"));
    } else if (std::optional<Value> value = plainValue(node, m_enclosing.size())) {
        addValue(std::move(*value));
    } else if (m_enclosing.size() >= limits::nestingDepth) {
        throw pastLimit(m_tensors.file().file()->name(), "levels of nesting", limits::nestingDepth);
    } else {
        m_enclosing.push_back(node.id());
        visitContainer(node);
        m_enclosing.pop_back();
    }
}

/// Nothing for what has to be flattened.
std::optional<Value> StateWalker::plainValue(Node node, std::size_t depth)
{
    charge(sizeof(Value) + std::min(node.storedSize(), longestText));
    if (node.kind() == Kind::Dict && node.size() == 0) {
        return Value::dict({});
    }
    if (!node.isSequence() || depth >= limits::nestingDepth) {
        return scalarAt(node);
    }
    if (node.size() > longestSequence && node.item(0).number()) {
        return Value::foreign(fmt::format("a list of {}", countOf(node.size(), "number")));
    }
    Value::Items items;
    for (std::size_t i = 0; i < node.size(); ++i) {
        std::optional<Value> item = plainValue(node.item(i), depth + 1);
        if (!item || item->kind() == Value::Kind::Foreign) {
            return std::nullopt;
        }
        items.push_back(std::move(*item));
    }
    return node.kind() == Kind::Tuple ? Value::tuple(std::move(items)) : Value::list(std::move(items));
}

void StateWalker::visitChild(StepKind kind, std::string_view name, Node child)
{
    const std::size_t length = m_key.size();
    appendStep(m_key, m_nesting, kind, name);
    visit(child);
    m_key.resize(length);
    m_nesting.pop_back();
}

void StateWalker::visitContainer(Node node)
{
    if (node.kind() == Kind::Dict) {
        visitEntries(node);
    } else if (node.isSequence()) {
        visitItems(node, node.kind() == Kind::Tuple ? StepKind::TupleItem : StepKind::ListItem);
    } else if (isModule(node)) {
        visitModule(node, "", 0);
    } else if (node.name() == "torch.fx.graph_module.reduce_graph_module") {
        visitModule(node.arguments().item(0), "", 0);
    } else if (node.arguments().item(2).shortName() == "reduce_package_graph_module") {
        visitModule(node.arguments().item(3).item(0), "", 0);
    } else if (node.shortName().starts_with("_rebuild_parameter") && node.arguments().size() > 0) {
        visit(node.arguments().item(0));
    } else if (const Node state = wrapperState(node); !state.isNone()) {
        visitState(state);
    } else if (node.kind() == Kind::Object && (m_seenObjects.insert(node.id()).second)) {
        // Objects often point back at their owners, so each is spelled out only where it is first met.
        visitObject(node);
    } else {
        addValue(Value::foreign(describe(node)));
    }
}

void StateWalker::visitEntries(Node dict)
{
    for (std::size_t i = 0; i < dict.size(); ++i) {
        const Node key = dict.key(i);
        if (key.kind() == Kind::Text) {
            visitChild(StepKind::TextKey, key.content(), dict.value(i));
        } else if (key.kind() == Kind::Integer || m_tensors.at(key)) {
            // A pickled optimizer keys its state by the parameters themselves, which have only a position.
            visitChild(StepKind::IntegerKey, std::to_string(key.integer().value_or(i)), dict.value(i));
        } else {
            const std::optional<Value> scalar = key.kind() == Kind::Object ? scalarAt(key) : std::nullopt;
            visitChild(scalar && scalar->integer() ? StepKind::IntegerKey : StepKind::OtherKey,
                       scalar ? scalar->display() : describe(key), dict.value(i));
        }
    }
}

void StateWalker::visitItems(Node sequence, StepKind kind)
{
    for (std::size_t i = 0; i < sequence.size(); ++i) {
        visitChild(kind, std::to_string(i), sequence.item(i));
    }
}

void StateWalker::visitState(Node state)
{
    const auto attributes = pickle::attributesIn(state);
    for (const auto& [name, value] : attributes) {
        visitChild(StepKind::Attribute, name.kind() == Kind::Text ? name.content() : describe(name), value);
    }
    if (attributes.empty() && state.isSequence()) {
        visitItems(state, StepKind::Attribute);
    } else if (state.kind() == Kind::Object) {
        visitChild(StepKind::Attribute, "state", state);
    }
}

void StateWalker::visitObject(Node object)
{
    const Checkpoint& found = m_builder.checkpoint;
    const std::size_t tensors = found.tensors.size();
    const std::size_t values = found.values.size();
    // Arguments are spelled out only if they hold tensors, as a named tuple's may.
    const bool isNumpy = object.name().starts_with("numpy.");
    visitItems(isNumpy ? Node() : object.arguments(), StepKind::Attribute);
    if (found.tensors.size() == tensors) {
        m_builder.checkpoint.values.resize(values);
    }
    if (object.contents().size() > 0) {
        visitContainer(object.contents());
    }
    // The state of an array of objects ends with the list of them.
    visitState(isNumpy ? (object.state().item(4).isSequence() ? object.state().item(4) : Node()) : object.state());
    if (found.tensors.size() == tensors && found.values.size() == values) {
        addValue(Value::foreign(describe(object)));
    }
}

/// Gives the keys of `state_dict()`.
void StateWalker::visitModule(Node module, const std::string& prefix, std::size_t depth)
{
    charge(visitCost + prefix.size() + module.state().size());
    if (depth >= limits::nestingDepth) {
        throw pastLimit(m_tensors.file().file()->name(), "levels of nesting", limits::nestingDepth);
    }
    const Node hidden = module["_non_persistent_buffers_set"];
    for (const Node members : {module["_parameters"], module["_buffers"], module["_modules"]}) {
        for (std::size_t i = 0; i < members.size(); ++i) {
            const std::string_view name = members.key(i).text();
            charge(1 + hidden.size());
            if (isModule(members.value(i))) {
                visitModule(members.value(i), fmt::format("{}{}.", prefix, name), depth + 1);
            } else if (!members.value(i).isNone() && !containsText(hidden, name)) {
                visitChild(StepKind::TextKey, fmt::format("{}{}", prefix, name), members.value(i));
            }
        }
    }
}

} // namespace wscope::pytorch
