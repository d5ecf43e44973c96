#pragma once

#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/opening/folder.h"
#include "core/formats/writing/layout.h"

#include <map>

namespace wscope {

/// Reads what a Transformers Trainer or accelerate saves beside the model, each file under its stem.
void readTrainingFiles(const Folder& folder, CheckpointBuilder& builder);
bool isTrainingFile(std::string_view name);
/// accelerate numbers its second and later models. Without its mark beside them, such names are the steps of a run.
bool isNumberedModelFile(std::string_view name);
/// The file of the same further model in the other format: "model_1.safetensors" for "pytorch_model_1.bin".
std::string numberedModelInOtherFormat(std::string_view name);
constexpr std::string_view accelerateMark = "random_states_0.pkl";

/// The training files that a checkpoint was read from, for writing its state back to where a Trainer looks for it.
class TrainingFiles {
public:
    /// The checkpoint must outlive it.
    explicit TrainingFiles(const Checkpoint& checkpoint);

    /// For a Tensor or a PlainValue.
    bool holds(const auto& entry) const { return fileOf(entry.key, entry.nesting) != nullptr; }
    bool includes(const CheckpointFile& file) const;
    /// A file whose content is unchanged is copied, Python objects and all.
    void layOut(Layout& layout) const;

private:
    const CheckpointFile* fileOf(const std::string& key, const Nesting& nesting) const;

    const Checkpoint& m_checkpoint;
    std::map<std::string, const CheckpointFile*, std::less<>> m_files; // by stem
};

} // namespace wscope
