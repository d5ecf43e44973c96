#include "core/export/write/staging.h"

#include "core/base/digest.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/checkpoint/stamp.h"
#include "core/export/write/publish.h"
#include "core/io/platform/removal.h"

#include "core/io/platform/access.h"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fstream>
#include <sstream>

namespace wscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view journalPrefix = "journal-";
/// A journal lists units by number, so raise this when the same layout is cut into other units.
constexpr std::string_view scheduleVersion = "2";

std::string digestOf(const ExportPlan& plan)
{
    Sha256 hash;
    hash.addField(WEIGHTSCOPE_VERSION).addField(scheduleVersion).addField(plan.stagesDigest);
    hash.addField(stampOf(*plan.source)).addField(sampleDigestOf(*plan.source));
    for (const PlannedTensor& tensor : plan.tensors) {
        hash.addField(tensor.source.key).addField(tensor.key).addField(nameOf(tensor.written->dtype()));
    }
    for (const FileLayout& file : plan.layout.files) {
        hash.addField(file.name).addField(std::to_string(file.size));
        for (const Literal& literal : file.literals) {
            hash.addField(literal.bytes);
        }
    }
    return hash.finish().substr(0, 24);
}

std::vector<fs::path> journalsIn(const fs::path& folder)
{
    std::vector<fs::path> journals;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
        if (entry.path().filename().string().starts_with(journalPrefix)) {
            journals.push_back(entry.path());
        }
    }
    return journals;
}

} // namespace

fs::path Staging::placeFor(const std::string& output)
{
    const fs::path path = absoluteOutput(output);
    if (mustStageInside(path)) {
        return path / insideStagingName;
    }
    // The name must fit where the output's own name only just does.
    const std::string name = path.filename().string();
    return path.parent_path() /
           fmt::format(".{}{}", name.size() < 200 ? name : Sha256().addField(name).finish(), insideStagingName);
}

Staging::Staging(const ExportPlan& plan, Access access)
    : m_plan(plan), m_place(placeFor(plan.options.output)), m_own(m_place / digestOf(plan))
{
    for (fs::path folder = m_place.parent_path(); folder.has_relative_path() && !fs::exists(folder);
         folder = folder.parent_path()) {
        m_madeFolders.push_back(folder);
    }
    for (const fs::path& folder : {m_place, m_own, filesFolder()}) {
        if (fs::is_symlink(folder)) {
            throw Error(ErrorKind::Io, folder.string(), "a link stands where the export would be staged", "remove it");
        }
    }
    std::error_code error;
    fs::create_directories(m_place, error);
    if (error) {
        throw Error(ErrorKind::Io, plan.options.output, fmt::format("cannot write there ({})", error.message()),
                    "choose a folder that you can write to");
    }
    if (!m_lock.emplace(m_place / "lock").tryLock(access == Access::Shared)) {
        throw Error(ErrorKind::Exists, plan.options.output, "another export is writing it",
                    "wait for that one to end, or choose another output");
    }
}

fs::path Staging::pathOf(const FileLayout& file) const
{
    const fs::path name = file.name.empty() ? absoluteOutput(m_plan.options.output).filename() : fs::path(file.name);
    if (name.is_absolute() || std::ranges::find(name, "..") != name.end()) {
        throw Error(ErrorKind::Invalid, file.name, "this name leads outside the output folder",
                    "rename or leave out what it comes from");
    }
    return filesFolder() / name;
}

Completed Staging::readJournals(const Schedule& schedule) const
{
    std::vector<bool> intact;
    for (const FileLayout& file : m_plan.layout.files) {
        std::error_code absent;
        intact.push_back(fs::file_size(pathOf(file), absent) == file.size);
    }
    Completed completed(schedule.units.size());
    for (const fs::path& journal : journalsIn(m_own)) {
        std::ifstream in(journal);
        for (std::string line; std::getline(in, line);) {
            std::istringstream words(line);
            std::size_t unit = completed.size();
            words >> unit;
            const std::vector<std::uint32_t> crcs(std::istream_iterator<std::uint32_t>(words), {});
            if (unit < completed.size() && intact[schedule.units[unit].file] &&
                crcs.size() == schedule.units[unit].pieces) {
                completed[unit] = crcs;
            }
        }
    }
    return completed;
}

unsigned Staging::partsSeen() const
{
    std::int64_t parts = 0;
    for (const fs::path& journal : journalsIn(m_own)) {
        parts = std::max(parts, parseInteger(split(journal.filename().string(), '-').back()).value_or(0));
    }
    return static_cast<unsigned>(parts);
}

bool Staging::holdsAnotherExport() const
{
    return std::ranges::any_of(fs::directory_iterator(m_place), [&](const fs::directory_entry& entry) {
        return entry.is_directory() && entry.path() != m_own;
    });
}

void Staging::clear(bool keepOwn) const
{
    for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(m_place), {})) {
        restoreInterruptedPublishing(path / spareFolder().filename(), absoluteOutput(m_plan.options.output));
        if (path.filename() != "lock" && !(keepOwn && path == m_own)) {
            fs::remove_all(path);
        }
    }
}

void Staging::createFiles(const Job& job) const
{
    fs::create_directories(filesFolder());
    if (const fs::path output = absoluteOutput(m_plan.options.output); isRealFolder(output)) {
        // Files then take the group and the default ACL that they would get if they were created in the output itself.
        copyAccess(output, filesFolder());
        if ((fs::status(filesFolder()).permissions() & fs::perms::owner_all) != fs::perms::owner_all) {
            fs::permissions(filesFolder(), fs::perms::owner_all, fs::perm_options::add);
        }
    }
    parallelFor(m_plan.layout.files.size(), job, [&](std::size_t i) {
        const FileLayout& file = m_plan.layout.files[i];
        if (contains(file.name, "/")) {
            fs::create_directories(pathOf(file).parent_path());
        }
        OutputFile(pathOf(file)).resize(file.size);
    });
}

void Staging::writeJournal(unsigned part, unsigned parts, const Completed& completed,
                           std::span<const std::size_t> units) const
{
    std::string text;
    for (const std::size_t unit : units) {
        if (completed[unit]) {
            text += fmt::format("{} {}\n", unit, fmt::join(*completed[unit], " "));
        }
    }
    writeFileAtomically(m_own / fmt::format("{}{}-of-{}", journalPrefix, part, parts), text);
}

void Staging::remove()
{
    std::error_code ignored;
    if (fs::exists(spareFolder(), ignored)) {
        return; // It holds an older output that could not be put back yet.
    }
    removeFolder(m_own);
    m_lock.reset(); // NFS cannot remove a folder that holds an open file.
    fs::remove_all(m_place, ignored);
    for (const fs::path& folder : m_madeFolders) {
        fs::remove(folder, ignored);
    }
}

} // namespace wscope
