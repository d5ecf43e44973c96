#include "core/base/text.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/pytorch/writer.h"
#include "core/formats/safetensors/writer.h"
#include "core/formats/side_files/training_files.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

template <typename Entry>
Entry withoutStem(Entry entry)
{
    entry.key.erase(0, entry.nesting.front().length + 1);
    entry.nesting.erase(entry.nesting.begin());
    return entry;
}

/// Large tensors are the same if they lie at the same place in one file, which an edited one does not. Small ones
/// may lie inside the pickle, so their bytes are compared.
bool sameElements(const TensorSource& a, const TensorSource& b)
{
    if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
        return false;
    }
    if (constexpr std::uint64_t small = 16 << 10; a.bytes() <= small) {
        std::vector<std::byte> left(a.bytes());
        std::vector<std::byte> right(b.bytes());
        a.read({0, a.elements()}, left);
        b.read({0, b.elements()}, right);
        return left == right;
    }
    const std::optional<Extent> x = a.extent();
    const std::optional<Extent> y = b.extent();
    return x && y && x->bytes->name() == y->bytes->name() &&
           x->bytes->offsetInFile() + x->offset == y->bytes->offsetInFile() + y->offset;
}

bool isUnchanged(const Checkpoint& content, const CheckpointFile& file)
{
    bool same = false;
    failureOf([&] {
        CheckpointBuilder builder({}, false, Job::current().silent());
        readFile(file.bytes, builder);
        const Checkpoint& saved = builder.checkpoint;
        same = std::ranges::equal(
                   content.values, saved.values,
                   [](const PlainValue& a, const PlainValue& b) { return a.key == b.key && a.value == b.value; }) &&
               std::ranges::equal(content.tensors, saved.tensors, [](const Tensor& a, const Tensor& b) {
                   return a.key == b.key && sameElements(*a.stored, *b.stored);
               });
    });
    return same;
}

} // namespace

TrainingFiles::TrainingFiles(const Checkpoint& checkpoint) : m_checkpoint(checkpoint)
{
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.role == FileRole::Data && file.bytes && includes(file)) {
            m_files.emplace(file.name.substr(0, file.name.rfind('.')), &file);
        }
    }
}

bool TrainingFiles::includes(const CheckpointFile& file) const
{
    // A training file that was opened by itself is not under its stem.
    return !m_checkpoint.abilities.hasOneMainFile &&
           (isTrainingFile(file.name) ||
            (isNumberedModelFile(file.name) && m_checkpoint.findFile(accelerateMark) != nullptr));
}

const CheckpointFile* TrainingFiles::fileOf(const std::string& key, const Nesting& nesting) const
{
    const auto found =
        nesting.size() > 1 ? m_files.find(std::string_view(key).substr(0, nesting.front().length)) : m_files.end();
    return found != m_files.end() ? found->second : nullptr;
}

void TrainingFiles::layOut(Layout& layout) const
{
    std::vector<std::string> names;
    for (const auto& [stem, file] : m_files) {
        Checkpoint content;
        const auto take = [&, own = file](const auto& entries, auto& taken) {
            for (const auto& entry : entries) {
                if (fileOf(entry.key, entry.nesting) == own) {
                    taken.push_back(withoutStem(entry));
                }
            }
        };
        take(m_checkpoint.tensors, content.tensors);
        take(m_checkpoint.values, content.values);
        if (content.tensors.empty() && content.values.empty()) {
            continue;
        }
        FileLayout& written = layout.files.emplace_back();
        if (isUnchanged(content, *file)) {
            // As a slot, so that a large copy shows progress, can be cancelled and is verified.
            appendSlot(written, file->name, denseSource(DType::UInt8, {file->size}, file->bytes));
            written.slotIsWholeFile = true;
        } else {
            Layout own = file->name.ends_with(".safetensors") ? safetensors::layOutFile(content, {})
                                                              : pytorch::layOutFile(content, {});
            written = std::move(own.files.front());
            for (const std::string& note : own.notes) {
                layout.notes.push_back(fmt::format("{}: {}", file->name, note));
            }
            for (Omission& omission : own.leftOut) {
                layout.leftOut.push_back({joinKey(stem, omission.key), std::move(omission.reason)});
            }
        }
        names.push_back(written.name = file->name);
    }
    if (!names.empty()) {
        layout.notes.push_back(fmt::format(
            "Training state goes into {}; the preset “Model for inference” leaves it out.", listOf(names, 5)));
    }
}

} // namespace wscope
