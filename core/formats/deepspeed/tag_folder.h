#pragma once

#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"
#include "core/formats/pytorch/tensor_finder.h"

namespace wscope::deepspeed {

/// One of DeepSpeed's files, opened.
struct StateFile {
    StateFile(const std::string& path, CheckpointBuilder& builder);

    const std::string& path() const { return saved.file()->name(); }
    pickle::Node root() const { return saved.root(); }

    pytorch::TorchFile saved;
    pytorch::TensorFinder tensors{saved};
};

struct NamedShape {
    std::string name;
    Shape shape;
};

/// The trainable parameters of each flat buffer, in the order in which they lie in it.
using BufferLayout = std::vector<std::vector<NamedShape>>;

/// Reads a dict from names to sizes, and a list of those.
std::vector<NamedShape> namedShapesAt(pickle::Node dict, const std::string& where);
BufferLayout bufferLayoutAt(pickle::Node shapes, const std::string& where);

/// The names in one tag's folder.
class TagFolder {
public:
    /// Throws if the names show a layout that cannot be merged.
    explicit TagFolder(Folder folder);

    const Folder& folder() const { return m_folder; }
    bool isUniversal() const { return m_folder.hasFolder("zero"); }
    /// Stage 3 writes a model file for each rank.
    bool hasModelPerRank() const { return m_modelPerRank; }
    bool hasOptimizerFiles() const { return m_optimizerPrefix.has_value(); }
    std::string modelPath(int rank) const;
    /// `bfloat16` decides the name only if no optimizer file is left to go by.
    std::string optimizerPath(int rank, bool bfloat16) const;

private:
    Folder m_folder;
    bool m_modelPerRank = false;
    std::optional<std::string> m_optimizerPrefix;
};

/// Throws if the settings in a model file show a layout that cannot be merged.
void refuseModelParallel(const StateFile& model);
Error cannotMerge(const std::string& where, std::string_view what);

/// Adds a tensor under a path of text keys.
void addNested(CheckpointBuilder& builder, std::initializer_list<std::string_view> path, SourcePtr source);

} // namespace wscope::deepspeed
