#include "core/formats/orbax/store.h"

#include <map>

namespace wscope::orbax {

Store::Store(const Folder& folder, CheckpointBuilder& builder) : m_folder(folder.location())
{
    if (!folder.hasFile(ocdbt::manifestName) && !folder.hasFolder("ocdbt.process_0")) {
        return;
    }
    m_manifest = builder.openFile(folder.path(ocdbt::manifestName), FileRole::Index);
    std::map<std::string, ByteSourcePtr> opened;
    const auto openFile = [&](const std::string& path) {
        ByteSourcePtr& file = opened[path];
        if (!file) {
            file = builder.openFile(folder.pathOfUntrusted(path, m_manifest->name()));
        }
        return file;
    };
    m_index = ocdbt::readIndex(*m_manifest, openFile);
    for (const std::string& path : m_index.files) {
        DataFile& file = m_files.emplace_back();
        file.failure = failureOf([&] { file.bytes = openFile(path); });
    }
}

ByteSourcePtr Store::find(const std::string& key, CheckpointBuilder& builder) const
{
    if (!m_manifest) {
        const std::string path = m_folder.pathOfUntrusted(key, location());
        return m_folder.hasFile(key) ? builder.openFile(path) : nullptr;
    }
    const auto found = m_index.values.find(key);
    if (found == m_index.values.end()) {
        return nullptr;
    }
    const ocdbt::StoredValue& value = found->second;
    if (value.file == ocdbt::StoredValue::inNode) {
        return bytesInMemory(m_manifest->name(), value.content);
    }
    const DataFile& file = m_files[value.file];
    if (file.failure) {
        throw Error(*file.failure);
    }
    return sliceOf(file.bytes, value.offset, value.size);
}

void Store::countChunks(std::uint64_t count) const
{
    constexpr std::uint64_t mostChunks = 1'000'000;
    if (count > mostChunks || m_chunks.fetch_add(count) + count > mostChunks) {
        throw pastLimit(location(), "chunks in a tree", mostChunks);
    }
}

} // namespace wscope::orbax
