#pragma once

#include "core/containers/pickle_writer.h"
#include "core/formats/writing/writing.h"

namespace wscope::pytorch {

/// One `torch.save` archive: write its object through pickle() and tensor(), then append it to a file.
class ArchiveWriter {
public:
    pickle::Writer& pickle() { return m_pickle; }
    /// Tied tensors share a storage.
    void tensor(const Tensor& tensor);
    void appendTo(FileLayout& file) &&;

private:
    void view(const std::string& key, const SourcePtr& source);
    void dense(const std::string& key, const SourcePtr& source);
    void quantized(const Tensor& tensor);
    void hooks();

    pickle::Writer m_pickle;
    std::vector<std::pair<std::string, SourcePtr>> m_storages;
    std::unordered_map<const TensorSource*, std::size_t> m_storageOfSource;
};

/// True for what a pickle that loads with `weights_only=True` can keep.
bool isPicklable(const PlainValue& value);

/// Says which of these were NumPy arrays, as code that saved one will not expect a tensor back.
void noteArrays(const TensorList& written, Layout& layout);

/// The container or leaf that holds all of `content`, `depth` containers down. `key` is its name in remarks.
void writeObject(const Checkpoint& content, std::size_t depth, const std::string& key, ArchiveWriter& archive,
                 Layout& layout);

/// A flat state dict.
FileLayout layOutTensors(std::string name, const TensorList& tensors);
/// The whole object, with its nesting and plain values.
Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions& options);

} // namespace wscope::pytorch
