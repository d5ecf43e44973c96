#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/formats.h"
#include "core/formats/opening/open.h"
#include "core/formats/opening/rank_pieces.h"
#include "core/formats/opening/steps.h"
#include "core/formats/orbax/orbax.h"
#include "core/formats/side_files/training_files.h"

#include <algorithm>

namespace wscope {
namespace {

/// Deep enough for lightning_logs/version_0/checkpoints, and for a hub cache's snapshots.
constexpr int deepestSearch = 3;
constexpr std::size_t mostFolders = 5000;

/// Content decides how a file is read, but a search goes by names so as to open nothing.
bool looksLikeCheckpoint(std::string_view name)
{

    static const NamePattern part(R"(.+\.pt\.info\.pt|.+-0*(?:[2-9]|[1-9]\d+)-of-\d+\.\w+)");
    return formatByExtension(name) != nullptr && !part.matches(name) && !isTrainingFile(name);
}

/// Flax's own saves have a step and no extension.
bool isOfAnotherFramework(const Folder& folder, const std::string& name)
{
    static const NamePattern flaxStep(R"(checkpoint_\d+)");
    return hasReadOnlyExtension(name) || (flaxStep.matches(name) && fileFormatOf(Candidate(folder, name)) != nullptr);
}

class Search {
public:
    explicit Search(const Job& job) : m_job(job) {}

    std::vector<CheckpointChoice> run(const Folder& root)
    {
        if (root.hasFolder("snapshots") && root.hasFolder("blobs")) {
            addSnapshots(root);
            return m_found;
        }
        const bool isCheckpoint = folderFormatOf(Candidate(root)) != nullptr;
        addInside(root, "", isCheckpoint, 0);
        // An ONNX export or an HDF5 data set often lies beside a run's checkpoints, and is not one of them.
        if (m_found.empty() && !isCheckpoint) {
            m_found = std::move(m_readOnly);
        }
        if (isCheckpoint) {
            // What lies inside a checkpoint is a part of it, unless it is a series of steps.
            std::erase_if(m_found, [](const CheckpointChoice& choice) {
                return !choice.step || choice.label.starts_with("optimizer_") ||
                       choice.label.starts_with("pytorch_model");
            });
            if (m_found.empty() || (m_found.size() == 1 && deepspeed::recognises(root, {}))) {
                return {{root.location(), root.name(), stepIn(root.name())}};
            }
        }
        relateSteps(m_found);
        sortByStep(m_found);
        return m_found;
    }

private:
    void addInside(const Folder& folder, const std::string& prefix, bool foldersOnly, int depth)
    {
        for (const Entry& entry : folder.entries()) {
            m_job.throwIfStopped();
            const std::string label = prefix + entry.name;
            if (!entry.isFolder) {
                if (!foldersOnly && looksLikeCheckpoint(entry.name)) {
                    m_found.push_back({folder.path(entry.name), label, stepIn(label)});
                } else if (!foldersOnly && isOfAnotherFramework(folder, entry.name)) {
                    m_readOnly.push_back({folder.path(entry.name), label, stepIn(label)});
                }
            } else if (!orbax::isUnfinished(entry.name) && !entry.name.starts_with('.') &&
                       !entry.name.ends_with(".tensors") && ++m_folders <= mostFolders) {
                // A folder that cannot be read must not hide its neighbours.
                failureOf([&] { addFolder(folder.child(entry.name), label, foldersOnly ? deepestSearch : depth + 1); });
            }
        }
    }

    void addFolder(const Folder& folder, const std::string& label, int depth)
    {
        if (folderFormatOf(Candidate(folder)) != nullptr || unmergeableLayout(folder)) {
            m_found.push_back({folder.location(), label, stepIn(label)});
        } else if (depth <= deepestSearch) {
            addInside(folder, label + "/", false, depth);
        }
    }

    /// Labelled by the branch or tag that points at each, which is where a series of steps has its numbers.
    void addSnapshots(const Folder& cache)
    {
        std::unordered_map<std::string, std::string> references;
        const Folder refs = cache.child("refs");
        for (const Entry& entry : cache.hasFolder("refs") ? refs.entries() : std::vector<Entry>()) {
            if (!entry.isFolder && entry.size <= 100 && !isRemote(cache.location())) {
                references[std::string(trim(readString(*openBytes(refs.path(entry.name)), 0, entry.size)))] =
                    entry.name;
            }
        }
        const Folder snapshots = cache.child("snapshots");
        for (const Entry& entry : snapshots.entries()) {
            const std::size_t before = m_found.size();
            const bool named = references.contains(entry.name);
            failureOf([&] {
                addFolder(snapshots.child(entry.name), named ? references[entry.name] : entry.name.substr(0, 12), 1);
            });
            for (std::size_t i = before; !named && i < m_found.size(); ++i) {
                m_found[i].step.reset();
            }
        }
        if (m_found.empty()) {
            m_found = std::move(m_readOnly);
            std::ranges::for_each(m_found, [](CheckpointChoice& choice) { choice.step.reset(); });
        }
        sortByStep(m_found);
    }

    const Job& m_job;
    std::vector<CheckpointChoice> m_found;
    std::vector<CheckpointChoice> m_readOnly;
    std::size_t m_folders = 0;
};

} // namespace

std::vector<CheckpointChoice> findCheckpoints(std::string_view folder, const Job& job)
{
    const JobScope scope(job);
    const std::string location = resolveLocation(folder);
    const std::optional<Entry> entry = statLocation(location);
    return entry && entry->isFolder ? Search(job).run(Folder(location)) : std::vector<CheckpointChoice>();
}

} // namespace wscope
