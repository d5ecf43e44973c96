#include "core/edit/edits.h"
#include "core/training/model_config.h"

namespace wscope {

std::optional<Edit> repairFor(const Finding& finding, const Checkpoint& checkpoint)
{
    const Tensor* first = finding.keys.empty() ? nullptr : checkpoint.findTensor(finding.keys.front());
    const bool editable = first != nullptr && first->stored == first->values && isFloat(first->dtype());
    if (finding.check == "not-finite" && editable) {
        return edits::replaceNotFinite(finding.keys, 0.0, 0.0, 0.0);
    }
    if (finding.check == "negative-second-moment" && editable) {
        return edits::clamp(finding.keys, 0.0, std::nullopt);
    }
    if (finding.check == "spike" && editable && finding.element && *finding.element < first->elements()) {
        return edits::setElement(first->key, indexOf(*finding.element, first->shape()), "0");
    }
    if (finding.dtype && editable) {
        return edits::cast(finding.keys, *finding.dtype);
    }
    if (finding.check == "config-dtype") {
        const DType stored = mainDTypeOf(checkpoint, linkParameters(checkpoint)).value_or(DType::Float32);
        const bool hasFormerName =
            checkpoint.findValue("config.dtype") == nullptr && checkpoint.findValue("config.torch_dtype") != nullptr;
        return edits::setValue(hasFormerName ? "config.torch_dtype" : "config.dtype", std::string(nameOf(stored)));
    }
    if (finding.check == "wrapper-prefix") {
        return edits::stripWrappers();
    }
    return std::nullopt;
}

} // namespace wscope
