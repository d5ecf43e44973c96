#include "core/formats/pytorch/tensor_finder.h"

#include "core/base/checked.h"
#include "core/formats/numpy/array.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/pytorch/sparse.h"
#include "core/io/endian.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/scaled_sources.h"
#include "core/tensor/views.h"

#include <fmt/format.h>

namespace wscope::pytorch {
namespace {

using pickle::Kind;
using pickle::Node;

constexpr int deepestWrapping = 8;

std::string_view torchFunction(Node callable)
{
    return callable.name().starts_with("torch.") ? callable.shortName() : "";
}

struct View {
    DType dtype;
    Shape shape;
    Shape strides;
    std::uint64_t offset;
    bool negate;
    bool conjugate;

    std::string signature(const Storage& storage) const
    {
        std::string text{static_cast<char>(dtype), static_cast<char>(negate), static_cast<char>(conjugate)};
        text.reserve(text.size() + 16 * (shape.size() + 1));
        appendLittle<const void*>(text, storage.bytes.get());
        appendLittle<std::uint64_t>(text, offset);
        for (std::size_t i = 0; i < shape.size(); ++i) {
            appendLittle<std::uint64_t>(text, shape[i]);
            appendLittle<std::uint64_t>(text, strides[i]);
        }
        return text;
    }

    SourcePtr sourceOn(const Storage& storage) const
    {
        const std::uint64_t available = storage.bytes->size() / itemSize(dtype);
        if (viewEnd(shape, offset, strides).value_or(UINT64_MAX) > available) {
            return unreadableSource(dtype, shape,
                                    malformed(storage.bytes->name(), "a tensor reaches past the end of its storage"));
        }
        SourcePtr source = isContiguous(shape, strides)
                               ? denseSource(dtype, shape, storage.bytes, byteCount(dtype, std::min(offset, available)))
                               : viewSource(denseSource(dtype, {available}, storage.bytes), shape, offset, strides);
        return negatedSource(storage.bigEndian ? byteSwappedSource(source) : source, negate, conjugate);
    }
};

} // namespace

Node wrapperState(Node node)
{
    const bool wraps = torchFunction(node).starts_with("_rebuild_from_type") &&
                       torchFunction(node.arguments().item(0)) == "_rebuild_wrapper_subclass";
    return wraps ? node.arguments().item(3) : Node();
}

std::optional<Shape> wrapperShape(Node node)
{
    return wrapperState(node).isNone() ? std::nullopt : node.arguments().item(2).item(2).counts();
}

SourcePtr TensorFinder::require(Node node, std::string_view what)
{
    if (const std::optional<Tensor> tensor = at(node)) {
        return tensor->stored;
    }
    throw malformed(m_file.file()->name(), fmt::format("{} is missing or is not a tensor", what));
}

std::vector<TensorFinder::Usage> TensorFinder::wastefulStorages() const
{
    std::vector<Usage> wasteful;
    for (const auto& [storage, usage] : m_partlyUsed) {
        if (usage.used < usage.size - usage.size / 4) {
            wasteful.push_back(usage);
        }
    }
    return wasteful;
}

std::optional<Tensor> TensorFinder::find(Node node, int depth)
{
    if ((node.kind() != Kind::Object && node.kind() != Kind::Persistent) || depth > deepestWrapping) {
        return std::nullopt;
    }
    const std::string_view function = torchFunction(node);
    if (function.starts_with("_rebuild_tensor")) {
        return rebuild(function, node.arguments(), depth);
    }
    if (const auto known = m_others.find(node.id()); known != m_others.end()) {
        return known->second;
    }
    std::optional<Tensor> tensor;
    if (const Node state = wrapperState(node); !state.isNone()) {
        tensor = find(pickle::attributeIn(state, "_local_tensor"), depth + 1);
    } else if (SourcePtr numbered = m_file.numberedTensorAt(node)) {
        tensor = makeTensor({}, std::move(numbered));
    } else if ((function == "Parameter" || function == "Variable") && node.state().isSequence()) {
        tensor = find(node.state().item(0), depth + 1); // Before 0.4, these wrapped a tensor.
    } else if (const std::optional<Storage> storage = m_file.storageAt(node)) {
        tensor = makeTensor({}, wholeStorage(*storage));
    } else if (SourcePtr array = numpy::pickledArray(node, m_file.file()->name())) {
        tensor = makeTensor({}, std::move(array));
        tensor->isPickledArray = true;
    } else {
        tensor = rebuild(function, node.arguments(), depth);
    }
    if (tensor) {
        m_others.emplace(node.id(), *tensor);
    }
    return tensor;
}

std::optional<Tensor> TensorFinder::rebuild(std::string_view function, Node arguments, int depth)
{
    if (function == "_rebuild_tensor_v2" || function == "_rebuild_tensor") {
        return makeTensor({}, view(arguments, std::nullopt, arguments.item(6)));
    }
    if (function == "_rebuild_tensor_v3") {
        return makeTensor({}, view(arguments, dtypeAt(arguments.item(6)), arguments.item(7)));
    }
    if (function.starts_with("_rebuild_parameter") || function == "Parameter") {
        return find(arguments.item(0), depth + 1);
    }
    if (function.starts_with("_rebuild_from_type") && depth < deepestWrapping) {
        return rebuild(torchFunction(arguments.item(0)), arguments.item(2), depth + 1);
    }
    if (function == "_rebuild_meta_tensor_no_storage") {
        return makeTensor({}, meta(dtypeAt(arguments.item(0)), arguments.item(1)));
    }
    if (function == "_rebuild_qtensor") {
        return quantized(arguments, depth);
    }
    if (function.starts_with("_rebuild_sparse")) {
        return makeTensor({}, sparse(arguments, depth));
    }
    if (function.starts_with("_rebuild_device_tensor_from_") || function == "_rebuild_xla_tensor") {
        return makeTensor({}, fromDevice(arguments, depth));
    }
    return std::nullopt;
}

SourcePtr TensorFinder::part(Node node, int depth)
{
    if (const std::optional<Tensor> tensor = find(node, depth + 1)) {
        return tensor->stored;
    }
    throw malformed(m_file.file()->name(), "a tensor lacks one of the parts that it is built from");
}

Shape TensorFinder::shapeAt(Node node, DType dtype) const
{
    std::optional<Shape> shape = node.counts();
    if (!shape) {
        throw malformed(m_file.file()->name(), "a tensor has no valid shape");
    }
    declaredBytes(m_file.file()->name(), {}, dtype, *shape);
    return std::move(*shape);
}

/// Most storages have one view, which is found without hashing.
SourcePtr& TensorFinder::knownView(const Storage& storage, std::string signature)
{
    if (storage.record) {
        m_firstViews.resize(std::max(m_firstViews.size(), *storage.record + 1));
        auto& [first, source] = m_firstViews[*storage.record];
        if (first.empty() || first == signature) {
            first = std::move(signature);
            return source;
        }
    }
    return m_otherViews[std::move(signature)];
}

/// The arguments are storage, offset, shape and strides.
SourcePtr TensorFinder::view(Node arguments, std::optional<DType> dtype, Node flags)
{
    const std::string& where = m_file.file()->name();
    const std::optional<Storage> storage = m_file.storageAt(arguments.item(0));
    const DType type = dtype.value_or(storage ? storage->dtype : DType::Unknown);
    Shape shape = shapeAt(arguments.item(2), type);
    std::optional<Shape> strides = arguments.item(3).counts();
    const std::optional<std::uint64_t> offset = arguments.item(1).count();
    if (!storage || !offset || !strides || strides->size() != shape.size()) {
        throw malformed(where, "a tensor has no valid storage, offset or strides");
    }
    if (type == DType::Unknown || storage->problem) {
        const Error unknown(ErrorKind::Unsupported, where, "a tensor's dtype is unknown", "try a newer Weightscope");
        return unreadableSource(type, std::move(shape), storage->problem.value_or(unknown));
    }
    const View view{type,
                    std::move(shape),
                    std::move(*strides),
                    *offset + storage->offset,
                    flags["neg"].isTrue(),
                    flags["conj"].isTrue()};
    SourcePtr& source = knownView(*storage, view.signature(*storage));
    if (!source) {
        source = view.sourceOn(*storage);
        constexpr std::uint64_t worthNoting = 4096;
        if (storage->bytes->size() >= worthNoting) {
            Usage& usage = m_partlyUsed[storage->bytes.get()];
            usage.size = storage->bytes->size();
            usage.used = checkedAdd(usage.used, source->bytes()).value_or(UINT64_MAX);
            usage.views.push_back(source.get());
        }
    }
    return source;
}

SourcePtr TensorFinder::wholeStorage(const Storage& storage) const
{
    if (storage.problem) {
        return unreadableSource(storage.dtype, {}, *storage.problem);
    }
    const DType dtype = storage.dtype == DType::Unknown ? DType::UInt8 : storage.dtype;
    const Shape shape{storage.bytes->size() / itemSize(dtype)};
    declaredBytes(m_file.file()->name(), {}, dtype, shape);
    return View{dtype, shape, {1}, 0, false, false}.sourceOn(storage);
}

SourcePtr TensorFinder::meta(DType dtype, Node shape) const
{
    return unreadableSource(dtype, shapeAt(shape, dtype),
                            {ErrorKind::Unsupported, m_file.file()->name(),
                             "a tensor was saved from the meta device, so it has no values",
                             "save the model again after its weights are loaded"});
}

/// The scheme is (per_tensor_affine, scale, zero) or (per_channel_affine, scales, zeros, axis).
Tensor TensorFinder::quantized(Node arguments, int depth)
{
    Tensor tensor = makeTensor({}, view(arguments, std::nullopt, {}));
    const Node scheme = arguments.item(4);
    if (infoOf(tensor.dtype()).kind != DTypeKind::Affine) {
        return tensor;
    }
    if (scheme.item(1).number() && scheme.item(2).integer()) {
        tensor.values =
            affineSource(tensor.stored, {.scale = *scheme.item(1).number(), .zero = *scheme.item(2).integer()});
    } else if (scheme.item(1).kind() == Kind::Object) {
        const SourcePtr scales = part(scheme.item(1), depth);
        const SourcePtr zeros = part(scheme.item(2), depth);
        const std::uint64_t axis = scheme.item(3).count().value_or(UINT64_MAX);
        const auto fits = [&](const SourcePtr& one) {
            return isPlain(one->dtype()) && one->elements() == tensor.shape()[axis];
        };
        if (axis >= tensor.shape().size() || !fits(scales) || !fits(zeros)) {
            throw malformed(m_file.file()->name(), "the scales of a quantized tensor do not fit its shape");
        }
        tensor.values = affineSource(tensor.stored, {.scales = scales, .zeros = zeros, .axis = axis});
    }
    return tensor;
}

/// The arguments are the layout and (indices…, values, shape[, coalesced]).
SourcePtr TensorFinder::sparse(Node arguments, int depth)
{
    const Node layout = arguments.item(0);
    const Node data = arguments.item(1);
    SparseParts parts;
    parts.layout = layout.kind() == Kind::Global ? layout.name() : layout.arguments().item(0).text();
    const std::size_t first = parts.layout == "torch.sparse_coo" ? 0 : 1;
    parts.compressed = first == 1 ? part(data.item(0), depth) : nullptr;
    parts.indices = part(data.item(first), depth);
    parts.values = part(data.item(first + 1), depth);
    parts.shape = shapeAt(data.item(first + 2), parts.values->dtype());
    return sparseSource(std::move(parts), m_file.file()->name());
}

/// The arguments are the data and the dtype that it is cast to.
SourcePtr TensorFinder::fromDevice(Node arguments, int depth)
{
    SourcePtr data = part(arguments.item(0), depth);
    const DType dtype = dtypeAt(arguments.item(1));
    if (dtype != data->dtype() && !(isPlain(dtype) && isPlain(data->dtype()))) {
        throw malformed(m_file.file()->name(), "a device tensor's data cannot be cast to its dtype");
    }
    return castSource(std::move(data), dtype);
}

} // namespace wscope::pytorch
