#include "core/analysis/compare/ports.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/port_names.h"
#include "core/conventions/wrappers.h"
#include "core/tensor/derived_sources.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <fmt/format.h>
#include <unordered_map>

namespace wscope {
namespace {

bool isOnnx(const Checkpoint& checkpoint)
{
    return checkpoint.findValue("ir_version") != nullptr;
}

bool isPort(const Checkpoint& checkpoint)
{
    const auto hasLeaf = [&](const auto& test) {
        return std::ranges::count_if(checkpoint.tensors, [&](const Tensor& tensor) {
            return tensor.shape().size() >= 2 && test(lastPart(plainSpellingOf(tensor.key)), tensor.key);
        });
    };
    const auto ofPort = [](std::string_view leaf, std::string_view key) {
        return isKernelLeaf(leaf) || key.ends_with(":0");
    };
    const auto ofTorch = [](std::string_view, std::string_view key) { return key.ends_with(".weight"); };
    return isOnnx(checkpoint) || hasLeaf(ofPort) > hasLeaf(ofTorch);
}

bool shareMostKeys(const Checkpoint& left, const Checkpoint& right)
{
    const TensorIndex known(right);
    const auto isShared = [&](const Tensor& tensor) { return known.find(tensor.key).has_value(); };
    return 2 * static_cast<std::size_t>(std::ranges::count_if(left.tensors, isShared)) > left.tensors.size();
}

struct TorchName {
    std::string name;
    bool isKernel = false;
};

/// Gives a port's tensors the names that PyTorch would, apart from their roots.
class Namer {
public:
    explicit Namer(const Checkpoint& checkpoint)
    {
        for (const PlainValue& value : checkpoint.values) {
            if (value.value.isText()) {
                m_texts.emplace(value.key, value.value.text());
            }
        }
    }

    TorchName nameOf(const std::string& key) const
    {
        if (const auto source = m_texts.find(joinKey(sourceNamesRoot, key)); source != m_texts.end()) {
            return {std::string(source->second), true};
        }
        const std::string plain = plainSpellingOf(key);
        const std::string module =
            contains(key, ".vars.") ? withLayerNames(moduleOf(plain)) : std::string(moduleOf(plain));
        return {joinKey(module, torchLeafOf(lastPart(plain))), isKernelLeaf(lastPart(plain))};
    }

private:
    /// Keras keys a model's layers by class, and keeps the names that their author gave them as values.
    std::string withLayerNames(std::string_view module) const
    {
        std::string path;
        std::string named;
        for (const std::string_view part : split(module, '.')) {
            const bool isListed = lastPart(path) == "layers";
            path = joinKey(path, part);
            const auto given = isListed ? m_texts.find(path + ".vars.name") : m_texts.end();
            named = given != m_texts.end() ? joinKey(moduleOf(named), given->second) : joinKey(named, part);
        }
        return named;
    }

    std::unordered_map<std::string_view, std::string_view> m_texts;
};

/// One spelling for "layers_0.LayerNorm.gamma" and "layers.0.layernorm.weight". A bare table counts as a weight.
std::string signatureOf(std::string_view name)
{
    const std::string lower = toLower(joinKey(moduleOf(name), torchLeafOf(lastPart(name))));
    std::string signature;
    for (const std::string_view part : split(lower, '.')) {
        const std::size_t bar = part.rfind('_');
        if (bar != std::string_view::npos && isDigits(part.substr(bar + 1))) {
            signature = joinKey(joinKey(signature, part.substr(0, bar)), part.substr(bar + 1));
        } else if (part != "~") {
            signature = joinKey(signature, part);
        }
    }
    const std::string_view leaf = lastPart(signature);
    return leaf == "weight" || leaf == "bias" ? signature : signature + ".weight";
}

/// A kernel of (positions..., inputs, outputs) as (outputs, inputs, positions...).
SourcePtr outputsFirst(const SourcePtr& kernel)
{
    Shape shape = kernel->shape();
    Shape strides = rowMajorStrides(shape);
    for (Shape* sizes : {&shape, &strides}) {
        std::rotate(sizes->begin(), sizes->end() - 2, sizes->end());
        std::swap((*sizes)[0], (*sizes)[1]);
    }
    return viewSource(kernel, shape, 0, strides);
}

/// True if joining neighbouring axes of `shape` gives a matrix with so many rows, as for a kernel split into heads.
bool joinsIntoRows(const Shape& shape, std::uint64_t rows)
{
    std::uint64_t product = 1;
    return std::ranges::any_of(shape, [&](std::uint64_t size) { return (product *= size) == rows; });
}

SourcePtr arrangedAs(const SourcePtr& source, bool isKernel, const Shape& wanted)
{
    const Shape& own = source->shape();
    if (source->elements() != elementCount(wanted)) {
        return isKernel && own.size() >= 2 ? outputsFirst(source) : source;
    }
    if (wanted.size() == 1 && own.size() > 1) {
        return reinterpretSource(source, source->dtype(), wanted);
    }
    if (!isKernel || wanted.size() < 2) {
        return source;
    }
    Shape expected(wanted.begin() + 2, wanted.end());
    expected.insert(expected.end(), {wanted[1], wanted[0]});
    // Keras keeps a depthwise kernel's outputs as channels and a multiplier.
    const bool isDepthwise =
        own.size() == wanted.size() && wanted[1] == 1 && std::equal(wanted.begin() + 2, wanted.end(), own.begin());
    if (own == expected || isDepthwise || (wanted.size() == 2 && own.size() > 2 && joinsIntoRows(own, wanted[1]))) {
        return outputsFirst(reinterpretSource(source, source->dtype(), expected));
    }
    return source;
}

bool canBeRearranged(const Tensor& tensor)
{
    return !tensor.encoding && tensor.values == tensor.stored && tensor.isReadable() && tensor.elements() > 0;
}

/// Pairs each key of the reference with the port's tensor whose name ends as the key does.
class PortMatcher {
public:
    PortMatcher(const Checkpoint& port, const Checkpoint& reference) : m_port(port), m_partners(port.tensors.size())
    {
        const Namer namer(port);
        const TensorIndex known(reference);
        std::vector<bool> isMatched(reference.tensors.size());
        m_names.reserve(port.tensors.size());
        for (std::size_t i = 0; i < port.tensors.size(); ++i) {
            const std::string& key = port.tensors[i].key;
            // A key that both sides have follows one convention, as in an export of the port.
            if (const std::optional<std::size_t> twin = known.find(key)) {
                m_names.push_back({key});
                m_partners[i] = &reference.tensors[*twin];
                isMatched[*twin] = true;
                continue;
            }
            m_names.push_back(namer.nameOf(key));
            const std::string signature = isOptimizerKey(key) ? "" : "." + signatureOf(m_names.back().name);
            for (std::size_t dot = signature.find('.'); dot != std::string::npos; dot = signature.find('.', dot + 1)) {
                m_byEnding[signature.substr(dot + 1)].push_back({i, {namesCopyOfModel(signature.substr(0, dot)), dot}});
            }
        }
        // Whole names go first, and then those less a root such as "bert" or "model".
        constexpr int mostRoots = 2;
        for (int roots = 0; roots <= mostRoots; ++roots) {
            for (std::size_t i = 0; i < isMatched.size(); ++i) {
                isMatched[i] = isMatched[i] || match(reference.tensors[i], roots);
            }
        }
    }

    CheckpointPtr linedUp(std::string_view side, std::vector<std::string>& notes) const
    {
        Checkpoint result = m_port;
        result.tensors.clear();
        std::size_t renamed = 0;
        std::size_t turned = 0;
        for (std::size_t i = 0; i < m_port.tensors.size(); ++i) {
            Tensor tensor = m_port.tensors[i];
            if (const Tensor* partner = m_partners[i]) {
                const SourcePtr source = canBeRearranged(tensor)
                                             ? arrangedAs(tensor.stored, m_names[i].isKernel, partner->shape())
                                             : tensor.stored;
                renamed += tensor.key != partner->key ? 1 : 0;
                turned += source != tensor.stored ? 1 : 0;
                tensor = source != tensor.stored ? makeTensor({}, source) : tensor;
                tensor.key = partner->key;
                tensor.nesting = partner->nesting;
            } else if (constexpr std::uint64_t fewElements = 16;
                       isGraphConstant(tensor.key) && tensor.elements() <= fewElements) {
                continue;
            }
            result.tensors.push_back(std::move(tensor));
        }
        if (renamed + turned > 0) {
            notes.push_back(
                fmt::format("The {} is a port, shown with PyTorch's names for {} and its order of axes for {}.", side,
                            countOf(renamed, "tensor"), formatInteger(turned)));
        }
        if (const std::size_t dropped = m_port.tensors.size() - result.tensors.size(); dropped > 0) {
            notes.push_back(fmt::format("Left out {} of the {}'s graph.", countOf(dropped, "small constant"), side));
        }
        return std::make_shared<const Checkpoint>(std::move(result));
    }

private:
    struct Offer {
        std::size_t tensor;
        std::pair<bool, std::size_t> distance; // whether its root is that of an average, and the root's length
    };

    bool match(const Tensor& wanted, int roots)
    {
        const std::string signature = signatureOf(withoutWrappers(wanted.key));
        std::string_view ending = signature;
        for (int i = 0; i < roots; ++i) {
            const std::size_t dot = ending.find('.');
            if (isDigits(ending.substr(0, dot)) || dot == ending.rfind('.')) {
                return false;
            }
            ending.remove_prefix(dot + 1);
        }
        const auto found = isOptimizerKey(wanted.key) ? m_byEnding.end() : m_byEnding.find(std::string(ending));
        // An ending that very many names share says nothing, and would take quadratic time.
        constexpr std::size_t mostOffers = 256;
        if (found == m_byEnding.end() || found->second.size() > mostOffers) {
            return false;
        }
        std::vector<Offer> offers = found->second;
        std::erase_if(offers, [&](const Offer& offer) {
            return m_partners[offer.tensor] != nullptr ||
                   (roots > 0 && m_port.tensors[offer.tensor].elements() != wanted.elements());
        });
        std::ranges::sort(offers, {}, &Offer::distance);
        if (offers.empty() || (offers.size() > 1 && offers[0].distance == offers[1].distance)) {
            return false;
        }
        m_partners[offers.front().tensor] = &wanted;
        return true;
    }

    const Checkpoint& m_port;
    std::vector<TorchName> m_names;
    std::unordered_map<std::string, std::vector<Offer>> m_byEnding;
    std::vector<const Tensor*> m_partners;
};

/// A port as PyTorch would hold it, for holding another port against.
Checkpoint asTorch(const Checkpoint& port)
{
    const Namer namer(port);
    Checkpoint result = port;
    std::erase_if(result.tensors, [](const Tensor& tensor) { return isGraphConstant(tensor.key); });
    for (Tensor& tensor : result.tensors) {
        if (!isOptimizerKey(tensor.key) && canBeRearranged(tensor)) {
            const TorchName name = namer.nameOf(tensor.key);
            tensor = makeTensor(name.name, name.isKernel && tensor.shape().size() >= 2 ? outputsFirst(tensor.stored)
                                                                                       : tensor.stored);
        }
    }
    return result;
}

} // namespace

void lineUpPorts(CheckpointPtr& left, CheckpointPtr& right, std::vector<std::string>& notes)
{
    const bool isLeftPort = isPort(*left);
    const bool isRightPort = isPort(*right);
    // Two saves in one framework, or one and its edit, line up as they are.
    if ((!isLeftPort && !isRightPort) ||
        (isLeftPort && isRightPort && (left->format == right->format || shareMostKeys(*left, *right))) ||
        (left->location == right->location)) {
        return;
    }
    const Checkpoint reference =
        isLeftPort && isRightPort ? asTorch(isOnnx(*right) ? *right : *left) : *(isLeftPort ? right : left);
    if (isLeftPort) {
        left = PortMatcher(*left, reference).linedUp("left", notes);
    }
    if (isRightPort) {
        right = PortMatcher(*right, reference).linedUp("right", notes);
    }
}

} // namespace wscope
