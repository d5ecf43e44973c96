#pragma once

#include "core/containers/allowance.h"
#include "core/containers/protobuf.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"

#include <map>

namespace wscope::onnx {

struct NamedSource {
    std::string name;
    SourcePtr source;
};

/// Turns the tensor messages of one model into sources, without reading their elements.
class TensorReader {
public:
    TensorReader(ByteSourcePtr file, const Folder& folder, protobuf::Reader& reader, Allowance& allowance,
                 CheckpointBuilder& builder)
        : m_file(std::move(file)), m_folder(folder), m_reader(reader), m_allowance(allowance), m_builder(builder)
    {
    }

    NamedSource dense(const protobuf::Field& message);
    NamedSource sparse(const protobuf::Field& message);

private:
    struct Message;
    struct DataFile {
        ByteSourcePtr bytes;
        std::optional<Error> failure;
    };

    Message parse(const protobuf::Field& message);
    ByteSourcePtr external(const Message& tensor, std::uint64_t size);
    ByteSourcePtr typed(const Message& tensor, DType dtype, std::uint64_t size);

    ByteSourcePtr m_file;
    const Folder& m_folder;
    protobuf::Reader& m_reader;
    Allowance& m_allowance;
    CheckpointBuilder& m_builder;
    std::map<std::string, DataFile> m_dataFiles;
};

/// The key and the value of a StringStringEntryProto.
std::pair<std::string, std::string> textPairIn(protobuf::Reader& reader, const protobuf::Field& message);

/// Zeros, except for `values` at `indices`, which are ascending positions or rows of coordinates in int64.
SourcePtr sparseSource(Shape shape, SourcePtr values, SourcePtr indices, const std::string& where,
                       const std::string& key);

} // namespace wscope::onnx
