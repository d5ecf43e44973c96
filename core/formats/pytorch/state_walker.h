#pragma once

#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/pytorch/tensor_finder.h"

namespace wscope::pytorch {

/// Flattens a saved object into the tensors and plain values of a checkpoint.
class StateWalker {
public:
    /// Gives the tensor that a node with this key stands for, if it stands for one.
    using Recogniser = std::function<std::optional<Tensor>(pickle::Node, const std::string& key)>;

    /// Also lists the file's pickle globals in the reading.
    StateWalker(TensorFinder& tensors, CheckpointBuilder& builder, Recogniser recogniser = {});

    /// With no nesting and no key, `node` is the root: a bare tensor gets the key "tensor".
    void walk(pickle::Node node, std::string key = {}, Nesting nesting = {});

private:
    void visit(pickle::Node node);
    void visitChild(StepKind kind, std::string_view name, pickle::Node child);
    void visitContainer(pickle::Node node);
    void visitEntries(pickle::Node dict);
    void visitItems(pickle::Node sequence, StepKind kind);
    void visitState(pickle::Node state);
    void visitObject(pickle::Node object);
    void visitModule(pickle::Node module, const std::string& prefix, std::size_t depth);
    std::optional<Value> plainValue(pickle::Node node, std::size_t depth);
    void addValue(Value value);
    void charge(std::uint64_t bytes);

    TensorFinder& m_tensors;
    CheckpointBuilder& m_builder;
    Recogniser m_recogniser;
    std::uint64_t m_allowance;
    std::uint64_t m_spent = 0;
    std::string m_key;
    Nesting m_nesting;
    std::vector<std::uint32_t> m_enclosing;
    std::unordered_set<std::uint32_t> m_seenObjects;
};

/// Much as Python would print it, but short: "torch.device('cpu')".
std::string describe(pickle::Node node);

} // namespace wscope::pytorch
