#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/formats/pytorch/torch_file.h"

namespace wscope::pytorch {

/// Knows the calls with which PyTorch and NumPy rebuild tensors.
class TensorFinder {
public:
    /// How much of a storage its tensors use.
    struct Usage {
        std::uint64_t size = 0;
        std::uint64_t used = 0; // at least
        std::vector<const TensorSource*> views;
    };

    explicit TensorFinder(TorchFile& file) : m_file(file) {}

    TorchFile& file() const { return m_file; }
    /// A tensor with no key, or nothing if the node is something else. Equal views share one source.
    /// A DTensor gives this rank's piece.
    std::optional<Tensor> at(pickle::Node node) { return find(node, 0); }
    /// The stored source of a node that must be a tensor; `what` names it in the error.
    SourcePtr require(pickle::Node node, std::string_view what);
    /// The storages that hold much more than their tensors, among those found so far.
    std::vector<Usage> wastefulStorages() const;

private:
    std::optional<Tensor> find(pickle::Node node, int depth);
    std::optional<Tensor> rebuild(std::string_view function, pickle::Node arguments, int depth);
    SourcePtr part(pickle::Node node, int depth);
    SourcePtr view(pickle::Node arguments, std::optional<DType> dtype, pickle::Node flags);
    SourcePtr& knownView(const Storage& storage, std::string signature);
    SourcePtr wholeStorage(const Storage& storage) const;
    SourcePtr meta(DType dtype, pickle::Node shape) const;
    Shape shapeAt(pickle::Node node, DType dtype) const;
    Tensor quantized(pickle::Node arguments, int depth);
    SourcePtr sparse(pickle::Node arguments, int depth);
    SourcePtr fromDevice(pickle::Node arguments, int depth);

    TorchFile& m_file;
    std::vector<std::pair<std::string, SourcePtr>> m_firstViews; // by record, with their signatures
    FlatMap<std::string, SourcePtr> m_otherViews;                // by signature
    std::unordered_map<std::uint32_t, Tensor> m_others;          // by node
    std::unordered_map<const ByteSource*, Usage> m_partlyUsed;
};

/// The attributes of a tensor subclass that wraps other tensors, such as DTensor. None for any other node.
pickle::Node wrapperState(pickle::Node node);
/// The shape that it presents, which for a DTensor is that of the whole.
std::optional<Shape> wrapperShape(pickle::Node node);

} // namespace wscope::pytorch
