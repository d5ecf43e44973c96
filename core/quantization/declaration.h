#pragma once

#include "core/base/python_pattern.h"
#include "core/checkpoint/checkpoint.h"

#include <unordered_map>

namespace wscope::quantization {

/// What a checkpoint's config, side files, metadata and marker say about how it is quantized.
class Declaration {
public:
    explicit Declaration(const Checkpoint& checkpoint);

    /// quant_method in lower case, or the name of the library whose file it is. Empty if nothing is declared.
    const std::string& method() const { return m_method; }
    /// The fields of all its copies together.
    const Value& settings() const { return m_settings; }
    /// A field on which two copies disagree; empty if there is none.
    const std::string& conflict() const { return m_conflict; }
    /// Changes when anything that it says does. Empty if nothing is declared.
    const std::string& digest() const { return m_digest; }

    /// A field of the settings, or None. It takes no longer where there is one for each of thousands of modules.
    const Value& field(std::string_view name) const;
    /// The JSON text that torchao keeps under a weight's key; empty if there is none.
    std::string_view metadataOf(const std::string& key) const;
    /// Whether Python's re.match would match. Nothing for a pattern that cannot be used.
    std::optional<bool> matches(std::string_view pattern, std::string_view module) const;

private:
    void add(const Value& settings, std::string_view impliedMethod);
    void compilePatternsIn(const Value& value);

    std::string m_method;
    Value m_settings;
    std::string m_conflict;
    std::string m_digest;
    Value::Fields m_fields;
    std::unordered_map<std::string, std::size_t> m_positions;
    std::unordered_map<std::string, std::string> m_metadata;
    std::unordered_map<std::string, PythonPattern> m_patterns;
};

/// ComfyUI's empty tensor, whose presence and dtype declare scaled fp8.
bool isMarker(const Tensor& tensor);
/// True for a plain value that is part of a declaration.
bool declares(const PlainValue& value);
bool isDeclared(const Checkpoint& checkpoint);
/// Removes the fields, side files and metadata, for when no quantized weight is left. The marker is a tensor, and
/// is left to the caller.
void removeDeclaration(Checkpoint& checkpoint);

} // namespace wscope::quantization
