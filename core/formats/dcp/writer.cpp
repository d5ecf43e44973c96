#include "core/formats/dcp/writer.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/dcp/containers.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/pytorch/writer.h"
#include "core/formats/side_files/side_files.h"

#include <fmt/format.h>
#include <unordered_set>

namespace wscope::dcp {
namespace {

using pickle::Op;

constexpr std::string_view target = "a distributed checkpoint";
constexpr std::string_view metadataModule = "torch.distributed.checkpoint.metadata";
/// Every release of PyTorch loads the properties from here; the newer place fails before 2.3.
constexpr std::string_view propertiesModule = "torch.distributed._shard.sharded_tensor.metadata";

struct WrittenItem {
    const std::string* key;
    const Nesting* nesting;
    const Tensor* tensor; // null for a plain value
    std::string file;
    std::uint64_t offset;
    std::uint64_t length;
};

class IndexWriter {
public:
    std::string write(const std::vector<WrittenItem>& items) &&
    {
        const auto dictOver = [&](void (IndexWriter::*entry)(const WrittenItem&)) {
            return [&, entry] { m_out.dict([&] { std::ranges::for_each(items, std::bind_front(entry, this)); }); };
        };
        object(metadataModule, "Metadata",
               {{"state_dict_metadata", dictOver(&IndexWriter::description)},
                {"planner_data", dictOver(&IndexWriter::path)},
                {"storage_data", dictOver(&IndexWriter::place)}});
        return std::move(m_out).finish();
    }

private:
    using Body = pickle::Writer::Body;

    void object(std::string_view module, std::string_view name,
                std::initializer_list<std::pair<const char*, Body>> fields)
    {
        m_out.instance(module, name, [&] {
            m_out.dict([&] {
                for (const auto& [field, body] : fields) {
                    m_out.text(field);
                    body();
                }
            });
        });
    }

    Body size(Shape shape)
    {
        return [this, shape = std::move(shape)] { m_out.call("torch", "Size", [&] { m_out.counts(shape); }); };
    }

    Body plain(Value value)
    {
        return [this, value = std::move(value)] { m_out.value(value); };
    }

    void properties(DType dtype)
    {
        m_out.instance(propertiesModule, "TensorProperties", [&] {
            m_out.tuple([&] {
                m_out.global("torch", nameOf(dtype));
                m_out.global("torch", "strided");
                m_out.op(Op::NewFalse);
                m_out.call(propertiesModule, "MEM_FORMAT_ENCODING", plain(0));
                m_out.op(Op::NewFalse);
            });
        });
    }

    void description(const WrittenItem& item)
    {
        m_out.text(*item.key);
        if (item.tensor == nullptr) {
            m_out.instance(metadataModule, "BytesStorageMetadata", {});
            return;
        }
        const Shape& shape = item.tensor->shape();
        const auto chunk = [&] {
            object(metadataModule, "ChunkStorageMetadata",
                   {{"offsets", size(Shape(shape.size()))}, {"sizes", size(shape)}});
        };
        object(metadataModule, "TensorStorageMetadata",
               {{"properties", [&] { properties(item.tensor->dtype()); }},
                {"size", size(shape)},
                {"chunks", [&] { m_out.list(chunk); }}});
    }

    /// PyTorch turns a dict's integer keys into text here, so only positions in a list stay numbers.
    void path(const WrittenItem& item)
    {
        m_out.text(*item.key);
        m_out.tuple([&] {
            const std::vector<KeyPart> parts = partsOf(*item.key, *item.nesting);
            for (const KeyPart& part : parts) {
                const bool isPosition = (part.kind == StepKind::ListItem || part.kind == StepKind::TupleItem) &&
                                        &part != &parts.front() && parseInteger(part.text);
                isPosition ? m_out.integer(*parseInteger(part.text)) : m_out.text(part.text);
            }
        });
    }

    void place(const WrittenItem& item)
    {
        object(metadataModule, "MetadataIndex",
               {{"fqn", plain(*item.key)},
                {"offset", item.tensor != nullptr ? size(Shape(item.tensor->shape().size())) : plain({})},
                {"index", plain({})}});
        object("torch.distributed.checkpoint.filesystem", "_StorageInfo",
               {{"relative_path", plain(item.file)}, {"offset", plain(item.offset)}, {"length", plain(item.length)}});
    }

    pickle::Writer m_out;
};

/// Returns the keys of the values inside those that are copied.
std::unordered_set<std::string_view> appendContainers(const Containers& containers, std::vector<WrittenItem>& items,
                                                      Layout& layout)
{
    FileLayout& file = layout.files.back();
    std::vector<std::string> copied;
    std::unordered_set<std::string_view> copiedValues;
    for (const auto& [key, container] : containers.byKey()) {
        const Checkpoint& content = container.content;
        const std::uint64_t offset = file.size;
        if (const ByteSourcePtr& saved = container.unchanged) {
            appendSlot(file, key, denseSource(DType::UInt8, {saved->size()}, saved));
            copied.push_back(key);
            for (const PlainValue& value : content.values) {
                copiedValues.insert(value.key);
            }
        } else if (!content.tensors.empty() || std::ranges::any_of(content.values, pytorch::isPicklable)) {
            pytorch::ArchiveWriter archive;
            pytorch::writeObject(content, container.nesting.size(), key, archive, layout);
            std::move(archive).appendTo(file);
        } else {
            continue;
        }
        items.push_back({&key, &container.nesting, nullptr, file.name, offset, file.size - offset});
    }
    if (!copied.empty()) {
        layout.notes.push_back(
            fmt::format("Copied as the source pickled them, with any Python objects inside: {}.", listOf(copied)));
    }
    return copiedValues;
}

TensorList writtenAnew(TensorList separate, const Containers& containers)
{
    for (const auto& [key, container] : containers.byKey()) {
        if (!container.unchanged) {
            std::ranges::copy(allTensorsOf(container.content), std::back_inserter(separate));
        }
    }
    return separate;
}

} // namespace

Layout layOutFolder(const Checkpoint& checkpoint, const LayoutOptions& options)
{
    Layout layout{.files = layOutSideFiles(checkpoint)};
    if (!checkpoint.ownLoader.empty()) {
        layout.notes.push_back(fmt::format(
            "This is a plain distributed checkpoint, without the further files that {} loads.", checkpoint.ownLoader));
    }
    std::vector<WrittenItem> items;
    const auto append = [&](pytorch::ArchiveWriter& archive, const auto& entry, const Tensor* tensor) {
        FileLayout& file = layout.files.back();
        const std::uint64_t offset = file.size;
        std::move(archive).appendTo(file);
        items.push_back({&entry.key, &entry.nesting, tensor, file.name, offset, file.size - offset});
    };
    const Containers containers(checkpoint);
    TensorList separate = allTensorsOf(checkpoint);
    std::erase_if(separate, [&](const Tensor* tensor) { return containers.hold(*tensor); });
    std::size_t files = 0;
    for (const TensorList& shard : splitIntoShards(separate, options, false)) {
        layout.files.push_back({.name = fmt::format("__0_{}.distcp", files++)});
        for (const Tensor* tensor : shard) {
            if (infoOf(tensor->dtype()).kind == DTypeKind::Affine) {
                throw cannotHoldDType(target, *tensor);
            }
            pytorch::ArchiveWriter archive;
            archive.tensor(*tensor);
            append(archive, *tensor, tensor);
        }
    }
    const TensorIndex tensors(checkpoint);
    const auto isItem = [&](const PlainValue& value) {
        return pytorch::isPicklable(value) && !tensors.find(value.key);
    };
    for (const PlainValue& value : checkpoint.values) {
        if (isItem(value) && !containers.hold(value)) {
            pytorch::ArchiveWriter archive;
            archive.pickle().value(value.value);
            append(archive, value, nullptr);
        }
    }
    const std::unordered_set<std::string_view> copiedValues = appendContainers(containers, items, layout);
    pytorch::noteArrays(writtenAnew(std::move(separate), containers), layout);
    layout.files.push_back(literalFile(std::string(indexName), IndexWriter().write(items)));
    leaveOutValues(
        checkpoint, target,
        [&](const PlainValue& value) {
            return isItem(value) || copiedValues.contains(value.key) || value.origin == ValueOrigin::SideFile;
        },
        layout);
    return layout;
}

} // namespace wscope::dcp
