#include "core/quantization/declaration.h"

#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/checkpoint/nested_value.h"

#include <algorithm>
#include <array>

namespace wscope::quantization {
namespace {

struct Place {
    std::string_view key;           // of the settings, among the values of the side files
    std::string_view impliedMethod; // where they have no quant_method
    bool isWholeFile = false;       // so the file goes when the declaration does
};

/// Earlier places overrule later ones.
constexpr auto places = std::to_array<Place>({
    {"config.quantization_config", ""},
    {"config.text_config.quantization_config", ""},
    {"config.compression_config", "compressed-tensors"},
    {"config.quantization", "mlx"},
    {"params.quantization_config", ""},
    {"params.quantization", "fp8"},
    {"hf_quant_config.quantization", "modelopt", true},
    {"quantize_config", "gptq", true},
    {"quant_config", "awq", true},
    {"quanto_qmap", "quanto", true},
});

constexpr std::string_view metadataPrefix = "__metadata__.";

std::string_view stemOf(const Place& place)
{
    return place.key.substr(0, place.key.find('.'));
}

bool liesIn(const PlainValue& value, const Place& place)
{
    return value.origin == ValueOrigin::SideFile && isUnder(value.key, place.isWholeFile ? stemOf(place) : place.key);
}

bool isTorchaoEntry(const PlainValue& value)
{
    return value.origin == ValueOrigin::SafetensorsHeader && contains(value.value.text(), "\"_tensor_data_names\"");
}

Value settingsAt(const Checkpoint& checkpoint, const Place& place)
{
    std::vector<PlainValue> values;
    std::ranges::copy_if(checkpoint.values, std::back_inserter(values),
                         [&](const PlainValue& value) { return liesIn(value, place); });
    if (values.empty()) {
        return {};
    }
    const Value whole = nestedValueOf(stemOf(place), values);
    const Value* settings = &whole;
    const std::vector<std::string_view> parts = split(place.key, '.');
    for (const std::string_view part : std::span(parts).subspan(1)) {
        settings = &(*settings)[part];
    }
    return *settings;
}

} // namespace

Declaration::Declaration(const Checkpoint& checkpoint)
{
    for (const Place& place : places) {
        add(settingsAt(checkpoint, place), place.impliedMethod);
    }
    m_settings = Value::dict(m_fields);
    compilePatternsIn(m_settings);
    Sha256 hash;
    for (const PlainValue& value : checkpoint.values) {
        if (isTorchaoEntry(value) && value.key.starts_with(metadataPrefix)) {
            m_metadata.emplace(value.key.substr(metadataPrefix.size()), value.value.text());
            hash.addField(value.value.text());
        }
    }
    if (m_method.empty() && !m_metadata.empty()) {
        m_method = "torchao";
    } else if (m_method.empty() && std::ranges::any_of(checkpoint.tensors, isMarker)) {
        m_method = "fp8";
    } else if (m_method.empty() && (field("load_in_4bit").isTrue() || field("load_in_8bit").isTrue())) {
        m_method = "bitsandbytes";
    }
    if (!m_method.empty()) {
        m_digest = hash.addField(m_method).addField(m_conflict).addField(toJson(m_settings)).finish();
    }
}

void Declaration::add(const Value& settings, std::string_view impliedMethod)
{
    if (settings.fields().empty()) {
        return;
    }
    const std::string method =
        settings["quant_method"].isText() ? toLower(settings["quant_method"].text()) : std::string(impliedMethod);
    // A folder can hold the model twice, for two loaders, each with its own declaration.
    if (!m_method.empty() && !method.empty() && method != m_method) {
        return;
    }
    m_method = m_method.empty() ? method : m_method;
    for (const auto& [name, value] : settings.fields()) {
        const auto [place, isNew] = m_positions.try_emplace(name, m_fields.size());
        Value& held = isNew ? m_fields.emplace_back(name, value).second : m_fields[place->second].second;
        const bool decides =
            name == "bits" || name == "group_size" || name == "checkpoint_format" || name == "quant_algo";
        if (held.isNone()) {
            held = value;
        } else if (decides && !value.isNone() && held != value) {
            m_conflict = name;
        }
    }
}

/// Patterns stand in compressed-tensors' lists after "re:", and are the names in GPTQ's "dynamic".
void Declaration::compilePatternsIn(const Value& value)
{
    if (value.text().starts_with("re:")) {
        m_patterns.try_emplace(value.text().substr(3), value.text().substr(3));
    }
    for (const auto& [name, overrides] : value["dynamic"].fields()) {
        const std::string pattern = name.starts_with("+:") || name.starts_with("-:") ? name.substr(2) : name;
        m_patterns.try_emplace(pattern, pattern);
    }
    std::ranges::for_each(value.items(), [&](const Value& item) { compilePatternsIn(item); });
    std::ranges::for_each(value.fields(), [&](const auto& entry) { compilePatternsIn(entry.second); });
}

const Value& Declaration::field(std::string_view name) const
{
    static const Value none;
    const auto found = m_positions.find(std::string(name));
    return found == m_positions.end() ? none : m_fields[found->second].second;
}

std::string_view Declaration::metadataOf(const std::string& key) const
{
    const auto found = m_metadata.find(key);
    return found == m_metadata.end() ? std::string_view() : found->second;
}

std::optional<bool> Declaration::matches(std::string_view pattern, std::string_view module) const
{
    const auto found = m_patterns.find(std::string(pattern));
    return found == m_patterns.end() ? std::nullopt : found->second.matchesStartOf(module);
}

bool isMarker(const Tensor& tensor)
{
    return tensor.key.ends_with("scaled_fp8") && lastPart(tensor.key) == "scaled_fp8";
}

bool declares(const PlainValue& value)
{
    return isTorchaoEntry(value) || (!value.value.isNone() && std::ranges::any_of(places, [&](const Place& place) {
               return liesIn(value, place);
           }));
}

bool isDeclared(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.values, declares);
}

void removeDeclaration(Checkpoint& checkpoint)
{
    const bool isTorchao = std::ranges::any_of(checkpoint.values, isTorchaoEntry);
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        if (value.origin != ValueOrigin::SafetensorsHeader) {
            return std::ranges::any_of(places, [&](const Place& place) { return liesIn(value, place); });
        }
        // torchao describes the plain tensors too, and lists them all.
        const bool describesTensors = value.key.ends_with(".tensor_names") || contains(value.value.text(), "\"_type\"");
        return (isTorchao && describesTensors) || value.key.ends_with("._quantization_metadata");
    });
    std::erase_if(checkpoint.files, [](const CheckpointFile& file) {
        return std::ranges::any_of(places, [&](const Place& place) {
            return place.isWholeFile && file.name == std::string(stemOf(place)) + ".json";
        });
    });
}

} // namespace wscope::quantization
