#include "core/analysis/audit/repair.h"
#include "core/edit/edits.h"

#include <algorithm>

namespace wscope {
namespace {

/// Makes the edit for each kind of repair that acts on a finding's tensors.
struct TensorRepairs {
    const Finding& finding;
    const Tensor& first;

    std::optional<Edit> operator()(const repairs::ReplaceNotFinite&) const
    {
        return edits::replaceNotFinite(finding.keys, 0.0, 0.0, 0.0);
    }
    std::optional<Edit> operator()(const repairs::ClampAtZero&) const
    {
        return edits::clamp(finding.keys, 0.0, std::nullopt);
    }
    std::optional<Edit> operator()(const repairs::Cast& cast) const { return edits::cast(finding.keys, cast.dtype); }
    std::optional<Edit> operator()(const repairs::Transpose&) const { return edits::transpose(first.key, 0, 1); }

    std::optional<Edit> operator()(const repairs::Reshape& reshape) const
    {
        return edits::reshape(first.key, {reshape.shape.begin(), reshape.shape.end()});
    }

    std::optional<Edit> operator()(const repairs::SetElement& set) const
    {
        if (!finding.element || *finding.element >= first.elements()) {
            return std::nullopt;
        }
        return edits::setElement(first.key, indexOf(*finding.element, first.shape()), set.number);
    }

    std::optional<Edit> operator()(const auto&) const { return std::nullopt; }
};

} // namespace

std::optional<Edit> repairFor(const Finding& finding, const Checkpoint& checkpoint)
{
    if (!finding.repair) {
        return std::nullopt;
    }
    const auto& action = finding.repair->action;
    if (const auto* set = std::get_if<repairs::SetConfig>(&action)) {
        return edits::setValue(set->key, set->text);
    }
    if (const auto* strip = std::get_if<repairs::StripPrefix>(&action)) {
        return strip->prefix.empty() ? edits::stripWrappers() : edits::stripPrefix(strip->prefix);
    }
    if (const auto* renumber = std::get_if<repairs::RenumberLayers>(&action)) {
        return edits::keepLayers(renumber->layers, renumber->stack);
    }
    const Tensor* first = finding.keys.empty() ? nullptr : checkpoint.findTensor(finding.keys.front());
    const bool isEditable = first != nullptr && first->stored == first->values && isFloat(first->dtype());
    return isEditable ? std::visit(TensorRepairs{finding, *first}, action) : std::nullopt;
}

std::optional<Edit> firstRepairOf(std::span<const Finding> findings, const Checkpoint& checkpoint)
{
    for (const Finding& finding : findings) {
        if (std::optional<Edit> repair = repairFor(finding, checkpoint)) {
            return repair;
        }
    }
    return std::nullopt;
}

bool needsAnotherCheckpoint(const Finding& finding)
{
    return finding.repair && std::holds_alternative<repairs::TakeFromCheckpoint>(finding.repair->action);
}

std::vector<Edit> repairFrom(const Finding& finding, const std::string& location)
{
    std::vector<Edit> imports;
    // An import only replaces a tensor of its own shape.
    if (finding.check == "wrong-shape") {
        imports.push_back(edits::remove(finding.keys));
    }
    std::ranges::transform(finding.keys, std::back_inserter(imports),
                           [&](const std::string& key) { return edits::importTensor(key, location, key); });
    return imports;
}

} // namespace wscope
