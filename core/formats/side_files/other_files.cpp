#include "core/formats/side_files/other_files.h"
#include "core/base/text.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/formats.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/side_files/training_files.h"
#include <filesystem>

namespace wscope {
namespace {

constexpr std::string_view otherWeights = "other weights";
constexpr std::string_view trainingState = "training state and logs";

bool isOfTraining(std::string_view name)
{
    static const NamePattern pattern(
        R"(latest(_universal|_checkpointed_iteration\.txt)?|zero_to_fp32\.py|global_step\d+|checkpoint-\d+)"
        R"(|runs|logs|wandb|mlruns|lightning_logs|tensorboard|events\.out\.tfevents\..*|.*\.(log|out|err))");
    return isTrainingFile(name) || pattern.matches(name);
}

/// Vocabularies and filter banks share extensions such as ".pkl" and ".bin" with weights, so their content decides.
bool holdsWeights(const std::string& name, const ByteSourcePtr& file, const Job& job)
{
    constexpr std::uint64_t largestVocabulary = 64 << 20;
    const bool isLarge = file->size() > largestVocabulary;
    if (formatByExtension(name) == nullptr) {
        const Folder folder(parentOf(file->name()));
        return isLarge && fileFormatOf(Candidate(folder, name, file)) != nullptr;
    }
    static const NamePattern ofInput(R"((?i:.*(tokeniz|vocab|merges|spiece|sentencepiece|bpe|dict\.|mel_filters).*))");
    if (isLarge || name.ends_with(".safetensors") || name.ends_with(".gguf")) {
        return true;
    }
    if (ofInput.matches(name) && !contains(name, "state_dict")) {
        return false;
    }
    CheckpointBuilder builder({}, true, job.silent());
    const bool failed = failureOf([&] { readFile(file, builder); }).has_value();
    return failed ? contains(name, "model") : !builder.checkpoint.tensors.empty();
}

bool isNamedAsWeights(std::string_view name)
{
    return huggingface::isWeightsName(name) || huggingface::isIndexName(name) || dcp::isOwnName(name) ||
           hasForeignExtension(name) || contains(name, ".data-0");
}

/// The folder of the side files. A lone weights file has none, even if a README lies beside it among downloads.
std::optional<std::string> modelFolderOf(const Checkpoint& checkpoint)
{
    for (const char* name :
         {"model_index.json", "config.json", "adapter_config.json", "tokenizer_config.json", "params.json"}) {
        if (const CheckpointFile* file = checkpoint.findFile(name); file != nullptr && file->bytes) {
            return parentOf(file->bytes->name());
        }
    }
    const bool isFolder = checkpoint.findFile(baseName(checkpoint.location)) == nullptr;
    return checkpoint.abilities.isModelFolder && isFolder ? std::optional(checkpoint.location) : std::nullopt;
}

bool isSamePlace(const std::string& a, const std::string& b)
{
    std::error_code absent;
    return std::filesystem::equivalent(a, b, absent);
}

struct Sorted {
    std::vector<CheckpointFile> taken;
    std::vector<Omission> left;
    bool hasSideFiles = false;
    bool hasSourceData = false;
    bool hasOtherWeights = false;
};

/// Sorts a folder's entries into those to copy and those to leave.
class Sorter {
public:
    Sorter(const Checkpoint& checkpoint, const std::string& output, const Job& job) : m_output(output), m_job(job)
    {
        for (const CheckpointFile& file : checkpoint.files) {
            if (file.bytes) {
                m_known.emplace(file.bytes->name(), file.role);
            }
        }
    }

    Sorted sort(const Folder& folder, const std::string& prefix) const
    {
        Sorted sorted;
        for (const Entry& entry : folder.entries()) {
            m_job.throwIfStopped();
            const std::string name = prefix + entry.name;
            const std::string path = folder.path(entry.name);
            if (const auto known = m_known.find(path); known != m_known.end()) {
                (known->second == FileRole::Side ? sorted.hasSideFiles : sorted.hasSourceData) = true;
            } else if (entry.name.ends_with(".wscope-partial") || (entry.isFolder && isSamePlace(path, m_output))) {
                continue;
            } else if (entry.name.starts_with('.')) {
                sorted.left.push_back({name, "hidden files"});
            } else if (isOfTraining(entry.name)) {
                sorted.left.push_back({name, std::string(trainingState)});
            } else if (const auto failure = failureOf(
                           [&] { entry.isFolder ? addFolder(path, name, sorted) : addFile(path, name, sorted); })) {
                if (failure->kind() == ErrorKind::Io && isRemote(path)) {
                    throw Error(*failure);
                }
                sorted.left.push_back({name, failure->cause()});
            }
        }
        return sorted;
    }

private:
    void addFile(const std::string& path, const std::string& name, Sorted& sorted) const
    {
        const ByteSourcePtr file = isNamedAsWeights(baseName(name)) ? nullptr : openBytes(path);
        if (!file || holdsWeights(baseName(name), file, m_job)) {
            sorted.left.push_back({name, std::string(otherWeights)});
            sorted.hasOtherWeights = true;
        } else {
            sorted.taken.push_back({name, FileRole::Side, file->size(), file});
        }
    }

    /// A folder with weights is another model or format, of which the config alone would be of no use.
    void addFolder(const std::string& path, const std::string& name, Sorted& sorted) const
    {
        constexpr std::ptrdiff_t deepest = 8;
        constexpr std::size_t mostEntries = 2000;
        const Folder folder(path);
        if (std::error_code absent; std::filesystem::is_symlink(path, absent)) {
            sorted.left.push_back({name + "/", "links to folders"});
            return;
        }
        if (std::ranges::count(name, '/') >= deepest || folder.entries().size() > mostEntries) {
            sorted.left.push_back({name + "/", "too many files or levels"});
            return;
        }
        if (folder.listingFailure()) {
            throw Error(*folder.listingFailure());
        }
        Sorted inner = sort(folder, name + "/");
        if (inner.hasSourceData) {
            sorted.hasSourceData = true;
        } else if (inner.hasOtherWeights && !inner.hasSideFiles) {
            sorted.left.push_back({name + "/", std::string(otherWeights)});
            sorted.hasOtherWeights = true;
        } else {
            std::ranges::move(inner.taken, std::back_inserter(sorted.taken));
            std::ranges::move(inner.left, std::back_inserter(sorted.left));
        }
    }

    const std::string& m_output;
    const Job& m_job;
    std::unordered_map<std::string, FileRole> m_known; // by path
};

} // namespace

std::vector<Omission> addOtherFiles(Checkpoint& checkpoint, const std::string& output, const Job& job)
{
    const std::optional<std::string> folder = modelFolderOf(checkpoint);
    if (!folder || isSamePlace(*folder, output)) {
        return {};
    }
    Sorted sorted = Sorter(checkpoint, output, job).sort(Folder(*folder), {});
    std::ranges::move(sorted.taken, std::back_inserter(checkpoint.files));
    return std::move(sorted.left);
}

} // namespace wscope
