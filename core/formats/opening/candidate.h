#pragma once

#include "core/formats/opening/folder.h"

namespace wscope {

class ZipArchive;

/// A folder, or a file in it, that may be a checkpoint. The file is read only if a recogniser asks for its content.
class Candidate {
public:
    /// `name` is empty for the folder itself. The folder must outlive the candidate.
    explicit Candidate(const Folder& folder, std::string name = {}, ByteSourcePtr file = nullptr)
        : m_folder(folder), m_name(std::move(name)), m_file(std::move(file))
    {
    }

    const Folder& folder() const { return m_folder; }
    const std::string& name() const { return m_name; }
    /// Null for a folder.
    const ByteSourcePtr& file() const;
    /// The file's first bytes; empty for a folder.
    const std::string& head() const;
    /// Null unless the file is a zip archive.
    const std::shared_ptr<const ZipArchive>& zip() const;

private:
    const Folder& m_folder;
    std::string m_name;
    mutable ByteSourcePtr m_file;
    mutable std::optional<std::string> m_head;
    mutable std::shared_ptr<const ZipArchive> m_zip;
};

} // namespace wscope
