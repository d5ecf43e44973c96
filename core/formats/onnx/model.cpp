#include "core/conventions/port_names.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/onnx/source_names.h"
#include "core/formats/onnx/tensors.h"
#include "core/formats/opening/tree_path.h"

#include <algorithm>

namespace wscope::onnx {
namespace {

using protobuf::Field;
using Sources = std::vector<NamedSource>;

enum ModelField : std::uint8_t { IrVersion = 1, ProducerName = 2, ProducerVersion = 3, Graph = 7, Properties = 14 };
enum GraphField : std::uint8_t { Node = 1, Initializer = 5, SparseInitializer = 15 };
enum NodeField : std::uint8_t { Input = 1, Output = 2, NodeName = 3, OperationType = 4, Attribute = 5 };
enum AttributeField : std::uint8_t { AttributeName = 1, TensorValue = 5, Subgraph = 6, Subgraphs = 11 };

void append(Sources& to, Sources from)
{
    std::ranges::move(from, std::back_inserter(to));
}

class ModelReader {
public:
    ModelReader(const ByteSourcePtr& file, const Folder& folder, CheckpointBuilder& builder)
        : m_file(file), m_builder(builder), m_reader(*file), m_allowance(file->name()),
          m_tensors(file, folder, m_reader, m_allowance, builder)
    {
    }

    void read()
    {
        std::optional<Sources> found;
        m_reader.visit([&](const Field& field) {
            if (field.number == Graph) {
                found = graph(field);
            } else {
                addSetting(field);
            }
        });
        if (!found) {
            throw malformed(m_file->name(), "it starts as an ONNX model does, but has no graph");
        }
        std::unordered_set<std::string> names;
        for (NamedSource& tensor : *found) {
            names.insert(tensor.name);
            m_builder.addTensor(makeTensor(std::move(tensor.name), std::move(tensor.source)));
        }
        for (const auto& [key, name] : sourceNamesOf(m_operations, names)) {
            addValueAt(TreePath().child(sourceNamesRoot).child(key), name, m_builder);
        }
    }

private:
    std::string text(const Field& field)
    {
        m_allowance.spend(field.size + 2 * sizeof(std::string));
        return m_reader.text(field);
    }

    void addSetting(const Field& field)
    {
        const TreePath root;
        if (field.number == IrVersion) {
            addValueAt(root.child("ir_version"), field.integer, m_builder);
        } else if (field.number == ProducerName || field.number == ProducerVersion) {
            addValueAt(root.child(field.number == ProducerName ? "producer_name" : "producer_version"),
                       textOrBytes(text(field)), m_builder);
        } else if (field.number == Properties) {
            m_allowance.spend(field.size + sizeof(PlainValue));
            const auto [key, value] = textPairIn(m_reader, field);
            addValueAt(root.child("metadata_props").child(key), textOrBytes(value), m_builder);
        }
    }

    /// The initializers come first, although the file has them after the nodes.
    Sources graph(const Field& message)
    {
        Sources initializers;
        Sources inNodes;
        m_reader.visit(message, [&](const Field& field) {
            if (field.number == Node) {
                append(inNodes, node(field));
            } else if (field.number == Initializer) {
                initializers.push_back(m_tensors.dense(field));
            } else if (field.number == SparseInitializer) {
                initializers.push_back(m_tensors.sparse(field));
            }
        });
        append(initializers, std::move(inNodes));
        return initializers;
    }

    Sources node(const Field& message)
    {
        Operation operation;
        Sources found;
        SourcePtr value;
        m_reader.visit(message, [&](const Field& field) {
            if (field.number == Input) {
                operation.inputs.push_back(text(field));
            } else if (field.number == Output && operation.output.empty()) {
                operation.output = text(field);
            } else if (field.number == NodeName) {
                operation.name = text(field);
            } else if (field.number == OperationType) {
                operation.type = text(field);
            } else if (field.number == Attribute) {
                readAttribute(field, value, found);
            }
        });
        if (operation.type == "Constant" && value) {
            found.push_back({operation.output, value});
        } else if (operation.type == "MatMul" || operation.type == "Add") {
            m_allowance.spend(2 * sizeof(Operation));
            m_operations.push_back(std::move(operation));
        }
        return found;
    }

    void readAttribute(const Field& message, SourcePtr& value, Sources& inSubgraphs)
    {
        std::string name;
        SourcePtr tensor;
        m_reader.visit(message, [&](const Field& field) {
            if (field.number == AttributeName) {
                name = m_reader.text(field);
            } else if (field.number == TensorValue) {
                tensor = m_tensors.dense(field).source;
            } else if (field.number == Subgraph || field.number == Subgraphs) {
                append(inSubgraphs, graph(field));
            }
        });
        if (name == "value") {
            value = tensor;
        }
    }

    ByteSourcePtr m_file;
    CheckpointBuilder& m_builder;
    protobuf::Reader m_reader;
    Allowance m_allowance;
    TensorReader m_tensors;
    std::vector<Operation> m_operations;
};

} // namespace

void readModel(const ByteSourcePtr& file, const Folder& folder, CheckpointBuilder& builder)
{
    builder.describe("ONNX model");
    ModelReader(file, folder, builder).read();
}

} // namespace wscope::onnx
