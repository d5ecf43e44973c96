#pragma once

#include "core/export/plan/plan.h"
#include "core/export/write/schedule.h"
#include "core/io/platform/output.h"

namespace wscope {

/// A hidden folder beside the output, where its files are written before they are published:
///   lock                     held by each process that works here
///   <plan>/files/            the output's files, at their full size from the start
///   <plan>/journal-K-of-N    the units that share K has on disk
/// <plan> is a digest of the source and the layout, so work is only ever carried on by the same export.
class Staging {
public:
    enum class Access { Alone, Shared };

    /// Creates and locks it. Throws if another export holds it.
    Staging(const ExportPlan& plan, Access access);

    static std::filesystem::path placeFor(const std::string& output);

    /// Where the output's files are, and where one of them is.
    std::filesystem::path filesFolder() const { return m_own / "files"; }
    std::filesystem::path pathOf(const FileLayout& file) const;
    /// Where publishing keeps the older output's files until the new ones are in place.
    std::filesystem::path spareFolder() const { return m_own / "replaced"; }

    /// What the journals vouch for. Call it before createFiles, which would hide a file that was lost.
    Completed readJournals(const Schedule& schedule) const;
    /// The largest N among the journals, or 0.
    unsigned partsSeen() const;
    bool holdsAnotherExport() const;
    /// Removes other exports' work, and unless `keepOwn`, this one's too.
    void clear(bool keepOwn) const;
    void createFiles(const Job& job) const;
    /// Replaces a share's journal with these of the completed units, whose data is already on disk.
    void writeJournal(unsigned part, unsigned parts, const Completed& completed,
                      std::span<const std::size_t> units) const;
    /// Removes it, with the folders that were made for it if they are empty. It never throws.
    void remove();

private:
    const ExportPlan& m_plan;
    std::filesystem::path m_place;
    std::filesystem::path m_own;
    std::vector<std::filesystem::path> m_madeFolders; // innermost first
    std::optional<OutputFile> m_lock;
};

} // namespace wscope
