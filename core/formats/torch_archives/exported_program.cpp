#include "core/base/json.h"
#include "core/containers/zip.h"
#include "core/formats/opening/file_formats.h"
#include "core/formats/opening/tree_path.h"
#include "core/formats/pytorch/state_walker.h"
#include "core/formats/torch_archives/torch_archives.h"
#include "core/tensor/views.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>

namespace wscope::torch_archives {
namespace {

DType dtypeNumbered(std::uint64_t number)
{
    using enum DType;
    constexpr std::array fromOne{UInt8,   Int8,      Int16,     Int32,      Int64, Float16, Float32,
                                 Float64, Complex32, Complex64, Complex128, Bool,  BFloat16};
    constexpr std::array from28{UInt16,         Float8E4M3, Float8E5M2, Float8E4M3Fnuz,
                                Float8E5M2Fnuz, Float8E8M0, UInt32,     UInt64};
    if (number - 1 < fromOne.size()) {
        return fromOne[number - 1];
    }
    return number - 28 < from28.size() ? from28[number - 28] : Unknown;
}

/// The folder around all members, with its slash. The oldest archives have none.
std::optional<std::string> rootOf(const ZipArchive& archive)
{
    for (const ZipEntry& entry : archive.entries()) {
        const std::string name = baseName(entry.name);
        if (name == "archive_format" || name == "serialized_exported_program.json") {
            return std::string(entry.name.substr(0, entry.name.size() - name.size()));
        }
    }
    return std::nullopt;
}

class ArchiveReader {
public:
    ArchiveReader(const ZipArchive& archive, CheckpointBuilder& builder)
        : m_archive(archive), m_where(archive.file()->name()), m_root(rootOf(archive).value_or("")), m_builder(builder)
    {
        const ByteSourcePtr order = member("byteorder");
        m_isBigEndian = order && headOf(*order) == "big";
    }

    void read()
    {
        std::vector<std::string> programs;
        const std::string models = m_root + "models/";
        for (const ZipEntry& entry : m_archive.entries()) {
            if (entry.name.starts_with(models) && entry.name.ends_with(".json")) {
                programs.emplace_back(entry.name.substr(models.size(), entry.name.size() - models.size() - 5));
            }
        }
        for (const std::string& program : programs) {
            const TreePath root = programs.size() > 1 ? TreePath().child(program) : TreePath();
            if (!readPayloads(program, "weights", root)) {
                m_builder.addDamage(
                    malformed(m_where, fmt::format("the weights of {} are missing", inQuotes(program))));
            }
            readPayloads(program, "constants", root);
        }
        bool isOld = false;
        for (const char* name : {"serialized_state_dict.pt", "serialized_state_dict.json", "serialized_constants.pt",
                                 "serialized_constants.json"}) {
            isOld = readSaved(member(name), {}) || isOld;
        }
        if (programs.empty() && !isOld) {
            throw Error(ErrorKind::Unsupported, m_where, "the archive holds no exported program, only compiled code",
                        "save the program with torch.export.save");
        }
    }

private:
    ByteSourcePtr member(const std::string& name) const
    {
        const ZipEntry* entry = m_archive.find(m_root + name);
        return entry != nullptr ? m_archive.open(*entry) : nullptr;
    }

    /// Reads what torch.save wrote, if there is such a member.
    bool readSaved(const ByteSourcePtr& bytes, const TreePath& path)
    {
        if (bytes && bytes->size() > 0) {
            pytorch::TorchFile file(bytes);
            pytorch::TensorFinder tensors(file);
            if (file.root().kind() != pickle::Kind::Dict || file.root().size() > 0) {
                pytorch::StateWalker(tensors, m_builder).walk(file.root(), path.key, path.nesting);
            }
        }
        return bytes != nullptr;
    }

    bool readPayloads(const std::string& program, std::string_view kind, const TreePath& root)
    {
        const std::string folder = fmt::format("data/{}/", kind);
        const ByteSourcePtr file = member(fmt::format("{}{}_{}_config.json", folder, program, kind));
        if (!file) {
            return readSaved(member(folder + program + ".pt"), root);
        }
        const Value config = readJson(*file);
        for (const auto& entry : config["config"].fields()) {
            m_builder.job().throwIfStopped();
            const TreePath path = root.child(entry.first);
            if (const auto failure = failureOf([&] { readPayload(folder, entry.second, path); })) {
                m_builder.addLostTensor(path.key, *failure);
            }
        }
        return true;
    }

    void readPayload(const std::string& folder, const Value& payload, const TreePath& path)
    {
        const std::string name = folder + payload["path_name"].text();
        const ByteSourcePtr bytes = member(name);
        if (!bytes) {
            throw malformed(
                m_where, fmt::format("the member {}, which holds {}, is missing", inQuotes(name), inQuotes(path.key)));
        }
        if (!payload["use_pickle"].isTrue()) {
            const Value& meta = payload["tensor_meta"];
            SourcePtr& view =
                m_views[name +
                        toJson(Value::list({meta["dtype"], meta["sizes"], meta["strides"], meta["storage_offset"]}))];
            view = view ? view : viewOf(bytes, meta, path.key);
            addTensorAt(path, view, m_builder);
        } else if (payload["tensor_meta"].isNone()) {
            addValueAt(path, Value::foreign("a custom object"), m_builder);
        } else {
            readSaved(bytes, path);
        }
    }

    std::uint64_t countOf(const Value& number, const std::string& key) const
    {
        const std::optional<std::uint64_t> count = number["as_int"].unsignedInteger();
        if (!count) {
            throw malformed(m_where,
                            fmt::format("{} has a size, a stride or an offset that is no count", inQuotes(key)));
        }
        return *count;
    }

    Shape countsOf(const Value& numbers, const std::string& key) const
    {
        Shape counts;
        std::ranges::transform(numbers.items(), std::back_inserter(counts),
                               [&](const Value& number) { return countOf(number, key); });
        return counts;
    }

    SourcePtr viewOf(const ByteSourcePtr& storage, const Value& meta, const std::string& key) const
    {
        const Shape shape = countsOf(meta["sizes"], key);
        const DType dtype = dtypeNumbered(meta["dtype"].unsignedInteger().value_or(0));
        if (dtype == DType::Unknown) {
            return sourceOfUnknownType(m_where, key, meta["dtype"].display(), shape);
        }
        if (declaredBytes(m_where, key, dtype, shape) == 0) {
            return denseSource(dtype, shape, storage);
        }
        if (storage->size() == 0) {
            return unreadableSource(dtype, shape,
                                    {ErrorKind::Unsupported, m_where,
                                     fmt::format("{} is a fake tensor, which has no values", inQuotes(key)),
                                     "export the model with its real weights"});
        }
        const Shape strides = countsOf(meta["strides"], key);
        const std::uint64_t offset = countOf(meta["storage_offset"], key);
        const std::uint64_t elements = storage->size() / itemSize(dtype);
        if (strides.size() != shape.size() || viewEnd(shape, offset, strides).value_or(UINT64_MAX) > elements) {
            throw malformed(m_where, fmt::format("{} reaches past the end of its storage", inQuotes(key)));
        }
        const SourcePtr whole = denseSource(dtype, {elements}, storage);
        return viewSource(m_isBigEndian ? byteSwappedSource(whole) : whole, shape, offset, strides);
    }

    const ZipArchive& m_archive;
    std::string m_where;
    std::string m_root;
    CheckpointBuilder& m_builder;
    bool m_isBigEndian = false;
    std::map<std::string, SourcePtr> m_views; // so that tied names share one source
};

bool recognises(const Candidate& candidate)
{
    return candidate.zip() && rootOf(*candidate.zip());
}

void read(const Candidate& candidate, CheckpointBuilder& builder)
{
    builder.describe("torch.export program");
    ArchiveReader(*candidate.zip(), builder).read();
}

} // namespace

Format exportDescriptor()
{
    return {.name = "pt2", .extensions = {".pt2"}, .fileReader = {recognises, read}};
}

} // namespace wscope::torch_archives
