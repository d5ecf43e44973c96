#pragma once

#include "core/formats/opening/checkpoint_builder.h"

/// What the readers of other frameworks' trees share.
namespace wscope {

/// The place of a leaf or a container in a saved tree.
struct TreePath {
    std::string key;
    Nesting nesting;

    TreePath child(std::string_view name, StepKind kind = StepKind::TextKey) const;
};

/// A tensor at the root gets the key "tensor".
void addTensorAt(const TreePath& path, SourcePtr source, CheckpointBuilder& builder);
void addValueAt(const TreePath& path, Value value, CheckpointBuilder& builder);
/// Adds each leaf of a JSON document. A very long list stays one value.
void addJsonAt(const TreePath& path, const Value& document, CheckpointBuilder& builder);

/// By the name that NumPy, JAX and PyTorch share: "float32", "bfloat16", "float8_e4m3fn". Otherwise Unknown.
DType arrayDTypeNamed(std::string_view name);
/// A tensor that is listed without values, because we lack its type.
SourcePtr sourceOfUnknownType(const std::string& where, std::string_view key, std::string_view type, Shape shape);
/// Row-major elements that must fill `bytes` exactly.
SourcePtr exactSource(std::string_view key, DType dtype, Shape shape, ByteSourcePtr bytes);
/// Reads the one element of a source.
Value scalarOf(const SourcePtr& source);
/// Text if it is valid UTF-8, and bytes otherwise.
Value textOrBytes(std::string content);

} // namespace wscope
