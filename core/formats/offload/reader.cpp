#include "core/formats/offload/offload.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/side_files/side_files.h"
#include "core/tensor/derived_sources.h"

#include <fmt/format.h>
#include <map>

namespace wscope::offload {
namespace {

bool isEntry(const Value::Fields::value_type& field)
{
    return field.second["safetensors_file"].isText() ||
           (field.second["dtype"].isText() && field.second["shape"].isSequence());
}

class EntryReader {
public:
    EntryReader(const Folder& folder, CheckpointBuilder& builder)
        : m_folder(folder), m_index(folder.path(indexName)), m_builder(builder)
    {
    }

    SourcePtr sourceOf(const std::string& key, const Value& entry)
    {
        return entry["safetensors_file"].isText() ? pointedAt(key, entry) : raw(key, entry);
    }

private:
    struct PointedFile {
        std::unordered_map<std::string, SourcePtr> tensors;
        std::optional<Error> failure;
    };

    DType dtypeOf(const std::string& key, const Value& entry) const
    {
        const std::optional<DType> dtype = parseDType(entry["dtype"].text());
        if (!dtype || infoOf(*dtype).blockElements != 1) {
            throw malformed(m_index,
                            fmt::format("{} has the unknown dtype {}", inQuotes(key), inQuotes(entry["dtype"].text())));
        }
        return *dtype;
    }

    SourcePtr raw(const std::string& key, const Value& entry)
    {
        const DType dtype = dtypeOf(key, entry);
        Shape shape;
        for (const Value& size : entry["shape"].items()) {
            if (!size.unsignedInteger()) {
                throw malformed(m_index, fmt::format("the shape of {} holds {}, which is not a size", inQuotes(key),
                                                     inQuotes(size.display())));
            }
            shape.push_back(*size.unsignedInteger());
        }
        const std::uint64_t size = declaredBytes(m_index, key, dtype, shape);
        ByteSourcePtr file;
        const std::optional<Error> failure = failureOf([&] {
            file = m_builder.openFile(m_folder.pathOfUntrusted(key + ".dat", m_index));
            checkRange(*file, 0, size);
        });
        return failure ? unreadableSource(dtype, shape, *failure) : denseSource(dtype, shape, file);
    }

    /// The path was written for the writer's working directory, and goes stale when a folder moves. It may lead
    /// anywhere by design, so only a safetensors file is accepted, and only the named tensors are taken from it.
    std::string locate(const std::string& written) const
    {
        if (isRemote(m_folder.location()) || isRemote(written)) {
            return m_folder.pathOfUntrusted(baseName(written), m_index);
        }
        const bool isAbsolute = written.starts_with('/');
        for (const std::string& path :
             {isAbsolute ? written : m_folder.path(written), m_folder.path(baseName(written))}) {
            if (statLocation(path)) {
                return path;
            }
        }
        return written;
    }

    const PointedFile& pointedFile(const std::string& written)
    {
        const auto [place, isNew] = m_files.try_emplace(written);
        if (isNew) {
            PointedFile& pointed = place->second;
            pointed.failure = failureOf([&] {
                const ByteSourcePtr file = m_builder.openFile(locate(written));
                if (!safetensors::recognises(headOf(*file))) {
                    throw notACheckpoint(*file);
                }
                CheckpointBuilder part = m_builder.part();
                safetensors::read(file, part);
                for (const Tensor& tensor : part.checkpoint.tensors) {
                    pointed.tensors.emplace(tensor.key, tensor.stored);
                }
            });
        }
        return place->second;
    }

    /// Here the entry's dtype is a cast, not a description.
    SourcePtr pointedAt(const std::string& key, const Value& entry)
    {
        const PointedFile& file = pointedFile(entry["safetensors_file"].text());
        if (file.failure) {
            throw Error(*file.failure);
        }
        const std::string& name = entry["weight_name"].isText() ? entry["weight_name"].text() : key;
        const auto found = file.tensors.find(name);
        if (found == file.tensors.end()) {
            throw malformed(m_index,
                            fmt::format("{} is not in {}", inQuotes(name), inQuotes(entry["safetensors_file"].text())));
        }
        const SourcePtr& stored = found->second;
        const DType dtype = entry["dtype"].isText() ? dtypeOf(key, entry) : stored->dtype();
        if (dtype != stored->dtype() && !(isPlain(dtype) && isPlain(stored->dtype()))) {
            throw malformed(m_index, fmt::format("{} cannot be cast from {} to {}", inQuotes(key),
                                                 nameOf(stored->dtype()), nameOf(dtype)));
        }
        SourcePtr& shared = m_casts[{stored.get(), dtype}];
        shared = shared ? shared : castSource(stored, dtype);
        return shared;
    }

    const Folder& m_folder;
    std::string m_index;
    CheckpointBuilder& m_builder;
    std::unordered_map<std::string, PointedFile> m_files;
    std::map<std::pair<const TensorSource*, DType>, SourcePtr> m_casts; // so that tied keys stay tied
};

} // namespace

Value indexIn(const Folder& folder)
{
    Value index;
    if (folder.hasFile(indexName)) {
        failureOf([&] { index = readJson(*openBytes(folder.path(indexName))); });
    }
    return std::ranges::any_of(index.fields(), isEntry) ? index : Value();
}

bool recognises(const Folder& folder, const std::string& chosen)
{
    if (chosen == indexName || chosen.ends_with(".dat")) {
        const Value index = indexIn(folder);
        return chosen == indexName ? folder.hasFile(indexName)
                                   : index.find(chosen.substr(0, chosen.size() - 4)) != nullptr;
    }
    // An index that is damaged is known by the files beside it.
    return chosen.empty() && folder.hasFile(indexName) &&
           (indexIn(folder).isDict() ||
            std::ranges::any_of(folder.entries(), [](const Entry& entry) { return entry.name.ends_with(".dat"); }));
}

void read(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    const Value index = readJson(*builder.openFile(folder.path(indexName), FileRole::Index));
    if (!index.isDict() || !std::ranges::all_of(index.fields(), isEntry)) {
        throw malformed(folder.path(indexName), "it is not an offload index: an entry has neither a shape nor a file");
    }
    EntryReader entries(folder, builder);
    for (const auto& field : index.fields()) {
        SourcePtr source;
        if (const std::optional<Error> failure =
                failureOf([&] { source = entries.sourceOf(field.first, field.second); })) {
            builder.addLostTensor(field.first, *failure);
        } else {
            builder.addTensor(makeTensor(field.first, std::move(source)));
        }
    }
    readSideFiles(folder, builder);
    builder.describe("accelerate offload folder");
}

} // namespace wscope::offload
