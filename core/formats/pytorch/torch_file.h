#pragma once

#include "core/base/error.h"
#include "core/containers/pickle.h"
#include "core/containers/zip.h"
#include "core/formats/pytorch/tar_format.h"

namespace wscope::pytorch {

/// The bytes that tensors are views of.
struct Storage {
    DType dtype = DType::UInt8;
    ByteSourcePtr bytes;               // the same pointer for the same storage; null if there is a problem
    std::uint64_t offset = 0;          // in elements; only the oldest files have storages that are views
    std::optional<std::size_t> record; // its position in a zip archive
    std::optional<Error> problem;
    bool bigEndian = false;
};

/// What `torch.save` or `pickle.dump` wrote: an object graph, and the storages that it refers to.
class TorchFile {
public:
    /// A zip archive, either legacy format, or a bare pickle.
    explicit TorchFile(const ByteSourcePtr& file);
    explicit TorchFile(std::shared_ptr<const ZipArchive> archive, std::string_view part = "data");
    /// One pickle of a torch.package archive, whose storages all lie in one folder.
    TorchFile(std::shared_ptr<const ZipArchive> archive, const ZipEntry& pickle, std::string storageFolder);

    static bool isPickle(std::string_view head);
    static bool isTorchArchive(const ZipArchive& archive);

    const ByteSourcePtr& file() const { return m_file; }
    const pickle::Graph& graph() const { return *m_graph; }
    pickle::Node root() const { return m_graph->root(); }
    /// "PyTorch", "TorchScript", "PyTorch (legacy format)" or "Python pickle".
    std::string_view description() const { return m_description; }

    /// TorchScript's second pickle, to which freezing moves the weights.
    std::optional<TorchFile> constants() const;

    /// Nothing if the node is not a storage.
    std::optional<Storage> storageAt(pickle::Node node);
    /// Null unless the node is a tensor of the tar format.
    SourcePtr numberedTensorAt(pickle::Node node) const;

private:
    void loadArchive(std::shared_ptr<const ZipArchive> archive, std::string_view part);
    void loadPickles();
    void locateLegacyStorages(const pickle::Graph& keys);
    void locate(Storage& storage, std::string_view key);
    std::optional<Storage> embeddedStorage(pickle::Node bytes);

    ByteSourcePtr m_file;
    std::optional<pickle::Graph> m_graph;
    std::string_view m_description = "PyTorch";
    bool m_bigEndian = false;

    std::shared_ptr<const ZipArchive> m_archive;
    std::string m_folder; // in the archive, with its slash
    std::string m_storageFolder;
    std::string_view m_storageSuffix;
    std::vector<ByteSourcePtr> m_records; // by entry, once opened
    std::size_t m_nextRecord = 0;         // Storages lie in the order in which the pickle names them.

    std::unordered_map<std::string, ByteSourcePtr> m_legacyStorages;
    std::optional<Error> m_legacyFault;
    TarContents m_tar;
    std::unordered_map<std::uint32_t, std::optional<Storage>> m_embedded;
};

/// The dtype of a class such as "FloatStorage", and the reverse. Newer dtypes have no class.
std::optional<DType> dtypeOfStorageClass(std::string_view name);
std::optional<std::string_view> storageClassOf(DType dtype);
/// Of a global such as torch.bfloat16.
DType dtypeAt(pickle::Node node);

} // namespace wscope::pytorch
