#include "core/training/model_config.h"

#include <algorithm>
#include <map>

namespace wscope {
namespace {

void setConfigDType(Checkpoint& checkpoint, DType dtype)
{
    bool hasConfig = false;
    bool named = false;
    for (PlainValue& value : checkpoint.values) {
        if (value.origin != ValueOrigin::SideFile || !isUnder(value.key, "config")) {
            continue;
        }
        hasConfig = true;
        const std::string_view name = lastPart(value.key);
        const std::string_view owner = std::string_view(value.key).substr(0, value.key.size() - name.size());
        const bool ofSubModel =
            owner.ends_with("_config.") && !owner.ends_with("quantization_config.") && value.value.isText();
        if ((name == "dtype" || name == "torch_dtype") && (owner == "config." || ofSubModel)) {
            value.value = nameOf(dtype);
            named = named || owner == "config.";
        }
    }
    if (hasConfig && !named) {
        PlainValue added{.value = nameOf(dtype), .origin = ValueOrigin::SideFile};
        appendStep(added.key, added.nesting, StepKind::TextKey, "config");
        appendStep(added.key, added.nesting, StepKind::TextKey, "dtype");
        checkpoint.values.push_back(std::move(added));
    }
}

} // namespace

std::optional<DType> configDTypeOf(const Checkpoint& checkpoint)
{
    for (const char* key :
         {"config.dtype", "config.torch_dtype", "config.text_config.dtype", "config.text_config.torch_dtype"}) {
        if (const PlainValue* found = checkpoint.findValue(key); found != nullptr && found->value.isText()) {
            return parseDType(found->value.text());
        }
    }
    return std::nullopt;
}

void declareMainDType(Checkpoint& checkpoint)
{
    const std::map<DType, int> ggufFileTypes{{DType::Float32, 0}, {DType::Float16, 1}, {DType::BFloat16, 32}};
    const std::optional<DType> dtype = mainDTypeOf(checkpoint, linkParameters(checkpoint));
    if (!dtype || !isFloat(*dtype) || itemSize(*dtype) < 2) {
        return;
    }
    setConfigDType(checkpoint, *dtype);
    const auto fileType = std::ranges::find(checkpoint.values, "general.file_type", &PlainValue::key);
    if (fileType != checkpoint.values.end() && ggufFileTypes.contains(*dtype)) {
        fileType->value = ggufFileTypes.at(*dtype);
    }
}

std::optional<DType> mainDTypeOf(const Checkpoint& checkpoint, const ParameterLinks& links)
{
    std::map<DType, std::uint64_t> elements;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (links.parts[i] == Part::Weight && !tensor.isCompanion &&
            (!tensor.isEncoded() || itemSize(tensor.dtype()) == 1) &&
            (isFloat(tensor.dtype()) || infoOf(tensor.dtype()).kind == DTypeKind::Block)) {
            elements[tensor.dtype()] += tensor.elements();
        }
    }
    const auto most = std::ranges::max_element(elements, {}, [](const auto& entry) { return entry.second; });
    return most == elements.end() ? std::nullopt : std::optional(most->first);
}

} // namespace wscope
