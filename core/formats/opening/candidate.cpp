#include "core/formats/opening/candidate.h"

#include "core/containers/zip.h"
#include "core/formats/opening/file_formats.h"

namespace wscope {

const ByteSourcePtr& Candidate::file() const
{
    if (!m_file && !m_name.empty()) {
        m_file = openBytes(m_folder.path(m_name));
    }
    return m_file;
}

const std::string& Candidate::head() const
{
    if (!m_head) {
        m_head = file() ? headOf(*file()) : "";
    }
    return *m_head;
}

const std::shared_ptr<const ZipArchive>& Candidate::zip() const
{
    if (!m_zip && ZipArchive::recognises(head())) {
        m_zip = std::make_shared<const ZipArchive>(file());
    }
    return m_zip;
}

} // namespace wscope
