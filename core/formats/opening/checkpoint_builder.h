#pragma once

#include "core/base/job.h"
#include "core/checkpoint/checkpoint.h"
#include "core/io/input_errors.h"
#include "core/tensor/boxes.h"

#include <unordered_set>

namespace wscope {

/// A checkpoint while a reader fills it in.
class CheckpointBuilder {
public:
    /// Files are listed relative to `folder`.
    CheckpointBuilder(std::string folder, bool partial, Job job)
        : m_folder(std::move(folder)), m_partial(partial), m_job(std::move(job))
    {
    }

    Checkpoint checkpoint;

    const Job& job() const { return m_job; }
    /// Says what was found, for people: "DeepSpeed ZeRO-3".
    void describe(std::string description, int ranks = 0);

    /// Opens a file and lists it, even if it turns out to be missing.
    ByteSourcePtr openFile(const std::string& location, FileRole role = FileRole::Data);
    void listIgnored(const std::string& location, std::uint64_t size);

    /// A tensor that cannot be read counts as damage, unless it is merely unsupported.
    void addTensor(Tensor tensor);
    /// For a tensor of which nothing is known but its key.
    void addLostTensor(std::string key, const Error& why);
    /// Where boxes repeat, has the audit compare the lowest rank's copy with the highest's.
    void addReplicas(const std::string& key, const std::vector<Box>& boxes);
    /// Adds to the globals that the pickles name. `names` must be sorted.
    void addGlobals(std::vector<std::string> names);
    void addFinding(Finding finding) { checkpoint.findings.push_back(std::move(finding)); }

    /// Throws `error`, unless the caller asked for whatever is readable.
    void addDamage(const Error& error, std::vector<std::string> keys = {});
    /// Runs a step that the rest can do without. Returns what it failed with, which is then recorded as damage.
    std::optional<Error> attempt(const std::function<void()>& step);

    /// An empty builder with the same settings, for a part that is read by itself, perhaps on another thread.
    CheckpointBuilder part() const { return {m_folder, m_partial, m_job}; }
    /// Takes over everything that a part found, with `prefix` as a new outermost container if it is not empty.
    void absorb(CheckpointBuilder&& part, std::string_view prefix = {});

    /// Makes keys unique, ties findings to keys, and hands the result over.
    Checkpoint finish() &&;

private:
    std::string relativeName(const std::string& location) const;

    std::string m_folder;
    bool m_partial;
    Job m_job;
    std::unordered_set<std::string> m_reported;
};

/// The size of a tensor whose shape comes from a file. Throws if no tensor can have that shape.
std::uint64_t declaredBytes(const std::string& where, std::string_view key, DType dtype, const Shape& shape);
/// Returns an empty nesting in place of a single text key, which means the same and takes no memory.
Nesting compacted(const Nesting& nesting);
/// Returns false if no two keys are equal. True may be a hash collision, so the caller must check.
bool mayRepeatKeys(const std::vector<Tensor>& tensors);

} // namespace wscope
