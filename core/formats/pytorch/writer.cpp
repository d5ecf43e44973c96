#include "core/formats/pytorch/writer.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/checkpoint/key_tree.h"
#include "core/formats/pytorch/torch_file.h"
#include "core/formats/writing/zip_layout.h"
#include "core/tensor/scaled_sources.h"

#include <fmt/format.h>

namespace wscope::pytorch {
namespace {

using pickle::Op;

constexpr std::string_view target = "a PyTorch file";

/// Writes a checkpoint's containers. Leaves are numbered through its tensors and then its values.
class ObjectWriter {
public:
    ObjectWriter(const Checkpoint& checkpoint, ArchiveWriter& archive, Layout& layout)
        : m_checkpoint(checkpoint), m_archive(archive), m_pickle(archive.pickle()), m_layout(layout)
    {
        std::size_t leaf = 0;
        for (const Tensor& tensor : checkpoint.tensors) {
            if (!m_tree.add(tensor.key, tensor.nesting, leaf++)) {
                throw Error(ErrorKind::Invalid, tensor.key, "this key is both a tensor and a container of others",
                            "rename it");
            }
        }
        for (const PlainValue& value : checkpoint.values) {
            if (isPicklable(value) && !m_tree.add(value.key, value.nesting, leaf) && !value.value.isDict()) {
                layout.leftOut.push_back({value.key, "a tensor or a container has the same key"});
            }
            ++leaf;
        }
    }

    void writeAtDepth(std::size_t depth, const std::string& key)
    {
        std::size_t node = KeyTree::root;
        for (; depth > 0 && !m_tree[node].children.empty(); --depth) {
            node = m_tree[node].children.front().node;
        }
        write(node, key);
    }

private:
    void write(std::size_t node, const std::string& key)
    {
        const auto items = [&] {
            std::size_t position = 0;
            for (const std::optional<std::size_t> item : m_tree.itemsOf(node)) {
                const std::string itemKey = joinKey(key, std::to_string(position++));
                item ? write(*item, itemKey) : m_pickle.op(Op::None);
            }
        };
        switch (m_tree.formOf(node)) {
        case KeyTree::Form::Leaf:
            writeLeaf(*m_tree[node].leaf);
            break;
        case KeyTree::Form::List:
            m_pickle.list(items);
            break;
        case KeyTree::Form::Tuple:
            m_pickle.tuple(items);
            break;
        case KeyTree::Form::Dict:
            writeDict(node, key);
            break;
        }
    }

    void writeLeaf(std::size_t leaf)
    {
        const std::size_t tensors = m_checkpoint.tensors.size();
        leaf < tensors ? m_archive.tensor(m_checkpoint.tensors[leaf])
                       : m_pickle.value(m_checkpoint.values[leaf - tensors].value);
    }

    void writeDict(std::size_t node, const std::string& key)
    {
        const auto dict = [&] { m_pickle.dict([&] { writeEntries(node, key); }); };
        // Reading keeps no dict's class, and MultiStepLR is the one part of a saved state that needs its own.
        const std::vector<KeyTree::Child>& children = m_tree[node].children;
        const bool isCounter =
            lastPart(key) == "milestones" && !children.empty() && children.front().part.kind == StepKind::IntegerKey;
        isCounter ? m_pickle.call("collections", "Counter", dict) : dict();
    }

    void writeEntries(std::size_t node, const std::string& key)
    {
        bool wasObject = false;
        bool hadOtherKeys = false;
        for (const auto& [part, child] : m_tree[node].children) {
            const bool isText =
                part.kind == StepKind::TextKey || part.kind == StepKind::Attribute || part.kind == StepKind::OtherKey;
            const std::optional<std::int64_t> number = isText ? std::nullopt : parseInteger(part.text);
            number ? m_pickle.integer(*number) : m_pickle.text(part.text);
            write(child, m_tree[child].leaf ? std::string() : joinKey(key, part.text));
            wasObject = wasObject || part.kind == StepKind::Attribute;
            hadOtherKeys = hadOtherKeys || part.kind == StepKind::OtherKey;
        }
        if (wasObject || hadOtherKeys) {
            m_layout.leftOut.push_back(
                {key.empty() ? "the saved object" : key,
                 wasObject ? "its class cannot be loaded safely, so its attributes are kept in a plain dict"
                           : "keys that are neither text nor integers are kept as text"});
        }
    }

    const Checkpoint& m_checkpoint;
    ArchiveWriter& m_archive;
    pickle::Writer& m_pickle;
    Layout& m_layout;
    KeyTree m_tree;
};

} // namespace

void ArchiveWriter::tensor(const Tensor& tensor)
{
    const DTypeInfo& info = infoOf(tensor.dtype());
    if (info.blockElements != 1 || info.kind == DTypeKind::Unknown) {
        throw cannotHoldDType(target, tensor);
    }
    info.kind == DTypeKind::Affine ? quantized(tensor) : dense(tensor.key, tensor.stored);
}

/// The storage, offset, shape and strides with which every rebuilding function's arguments begin.
void ArchiveWriter::view(const std::string& key, const SourcePtr& source)
{
    const auto [place, isNew] = m_storageOfSource.try_emplace(source.get(), m_storages.size());
    if (isNew) {
        m_storages.emplace_back(key, source);
    }
    const std::optional<std::string_view> storageClass = storageClassOf(source->dtype());
    m_pickle.tuple([&, number = place->second] {
        m_pickle.text("storage");
        m_pickle.global(storageClass ? "torch" : "torch.storage", storageClass.value_or("UntypedStorage"));
        m_pickle.text(std::to_string(number));
        m_pickle.text("cpu");
        m_pickle.value(storageClass ? source->elements() : source->bytes());
    });
    m_pickle.op(Op::BinPersId);
    m_pickle.integer(0);
    m_pickle.counts(source->shape());
    m_pickle.counts(rowMajorStrides(source->shape()));
}

/// `requires_grad` and the backward hooks.
void ArchiveWriter::hooks()
{
    m_pickle.op(Op::NewFalse);
    m_pickle.call("collections", "OrderedDict", [] {});
}

void ArchiveWriter::dense(const std::string& key, const SourcePtr& source)
{
    const bool hasClass = storageClassOf(source->dtype()).has_value();
    m_pickle.call("torch._utils", hasClass ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3", [&] {
        view(key, source);
        hooks();
        if (!hasClass) {
            m_pickle.global("torch", nameOf(source->dtype()));
        }
    });
}

void ArchiveWriter::quantized(const Tensor& tensor)
{
    const std::optional<AffineScheme> scheme = affineSchemeOf(*tensor.values);
    if (!scheme) {
        throw cannotHoldDType(fmt::format("without its scales, {}", target), tensor);
    }
    m_pickle.call("torch._utils", "_rebuild_qtensor", [&] {
        view(tensor.key, tensor.stored);
        m_pickle.tuple([&] {
            m_pickle.global("torch", scheme->scales ? "per_channel_affine" : "per_tensor_affine");
            if (scheme->scales) {
                dense(tensor.key, scheme->scales);
                dense(tensor.key, scheme->zeros);
                m_pickle.value(scheme->axis);
            } else {
                m_pickle.value(scheme->scale);
                m_pickle.integer(scheme->zero);
            }
        });
        hooks();
    });
}

void ArchiveWriter::appendTo(FileLayout& file) &&
{
    ZipLayout archive(file);
    archive.addRecord("archive/data.pkl", std::move(m_pickle).finish());
    archive.addRecord("archive/byteorder", "little");
    for (std::size_t i = 0; i < m_storages.size(); ++i) {
        archive.addTensor(fmt::format("archive/data/{}", i), {}, m_storages[i].first, m_storages[i].second);
    }
    archive.addRecord("archive/version", "3\n");
    archive.finish();
}

bool isPicklable(const PlainValue& value)
{
    return value.origin == ValueOrigin::State && value.value.kind() != Value::Kind::Foreign;
}

void noteArrays(const TensorList& written, Layout& layout)
{
    std::vector<std::string> keys;
    for (const Tensor* tensor : written) {
        if (tensor->isPickledArray) {
            keys.push_back(tensor->key);
        }
    }
    if (!keys.empty()) {
        layout.notes.push_back(
            fmt::format("These NumPy arrays become tensors, so load them as such: {}.", listOf(keys)));
    }
}

void writeObject(const Checkpoint& content, std::size_t depth, const std::string& key, ArchiveWriter& archive,
                 Layout& layout)
{
    ObjectWriter(content, archive, layout).writeAtDepth(depth, key);
}

FileLayout layOutTensors(std::string name, const TensorList& tensors)
{
    ArchiveWriter archive;
    archive.pickle().dict([&] {
        for (const Tensor* tensor : tensors) {
            archive.pickle().text(tensor->key);
            archive.tensor(*tensor);
        }
    });
    FileLayout file{.name = std::move(name)};
    std::move(archive).appendTo(file);
    return file;
}

Layout layOutFile(const Checkpoint& checkpoint, const LayoutOptions&)
{
    Layout layout;
    ArchiveWriter archive;
    writeObject(checkpoint, 0, {}, archive, layout);
    std::move(archive).appendTo(layout.files.emplace_back());
    leaveOutValues(checkpoint, target, isPicklable, layout);
    noteArrays(allTensorsOf(checkpoint), layout);
    return layout;
}

} // namespace wscope::pytorch
