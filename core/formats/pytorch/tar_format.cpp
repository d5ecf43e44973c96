#include "core/formats/pytorch/tar_format.h"

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/formats/opening/checkpoint_builder.h"
#include "core/formats/pytorch/torch_file.h"
#include "core/io/endian.h"
#include "core/tensor/views.h"

#include <charconv>

namespace wscope::pytorch {
namespace {

using pickle::Node;
using SourcesByNumber = std::unordered_map<std::int64_t, SourcePtr>;

constexpr std::uint64_t blockBytes = 512;
constexpr int mostMembers = 16;

ByteSourcePtr memberOf(const ByteSourcePtr& file, std::string_view name)
{
    std::uint64_t offset = 0;
    for (int i = 0; i < mostMembers && offset < file->size(); ++i) {
        const std::string header = readString(*file, offset, blockBytes);
        std::uint64_t size = 0;
        std::from_chars(&header[124], &header[136], size, 8);
        const ByteSourcePtr content = sliceOf(file, offset + blockBytes, size);
        if (header.substr(0, header.find('\0')) == name && header[156] != 'x') {
            return content;
        }
        offset += blockBytes + roundUp(size, blockBytes);
    }
    throw Error(ErrorKind::Unsupported, file->name(), "it is a tar archive", "unpack it, and open what is inside");
}

/// A member is a run of small pickles, each followed by raw numbers.
class Records {
public:
    explicit Records(ByteSourcePtr member) : m_member(std::move(member)) {}

    /// The result is valid only until the next call.
    Node pickled()
    {
        m_offset = m_graph.emplace(m_member, m_offset).endOffset();
        return m_graph->root();
    }

    ByteSourcePtr bytes(std::uint64_t size)
    {
        ByteSourcePtr slice = sliceOf(m_member, m_offset, size);
        m_offset += size;
        return slice;
    }

    Shape numbers(std::uint64_t count)
    {
        Shape values(count);
        bytes(8 * count)->read(0, std::as_writable_bytes(std::span(values)));
        return values;
    }

private:
    ByteSourcePtr m_member;
    std::uint64_t m_offset = 0;
    std::optional<pickle::Graph> m_graph;
};

SourcePtr viewOf(const SourcePtr& storage, const Shape& shape, std::uint64_t offset, const Shape& strides,
                 const std::string& where)
{
    if (storage) {
        declaredBytes(where, {}, storage->dtype(), shape);
    }
    if (!storage || viewEnd(shape, offset, strides).value_or(UINT64_MAX) > storage->elements()) {
        throw malformed(where, "a tensor lies outside its storage");
    }
    return viewSource(storage, shape, std::min(offset, storage->elements()), strides);
}

SourcesByNumber readStorages(Records records, const std::string& where)
{
    SourcesByNumber storages;
    for (std::uint64_t left = records.pickled().count().value_or(0); left > 0; --left) {
        const Node id = records.pickled(); // key, device, class
        const std::optional<DType> dtype = dtypeOfStorageClass(id.item(2).shortName());
        if (!dtype) {
            throw malformed(where, "a storage has an unknown class");
        }
        const Shape shape = records.numbers(1);
        storages[id.item(0).integer().value_or(0)] =
            denseSource(*dtype, shape, records.bytes(declaredBytes(where, {}, *dtype, shape)));
    }
    const SourcesByNumber roots = storages;
    const Node views = records.pickled();
    for (std::size_t i = 0; i < views.size(); ++i) {
        const Shape view = views.item(i).counts().value_or(Shape()); // key, root's key, offset, count
        const auto root = view.size() == 4 ? roots.find(static_cast<std::int64_t>(view[1])) : roots.end();
        if (root == roots.end()) {
            throw malformed(where, "a storage is a view of one that is missing");
        }
        storages[static_cast<std::int64_t>(view[0])] = viewOf(root->second, {view[3]}, view[2], {1}, where);
    }
    return storages;
}

} // namespace

bool isTorchTar(std::string_view head)
{
    return head.size() > 262 && head.substr(257).starts_with("ustar") &&
           (head.starts_with("sys_info") || head.starts_with("././@PaxHeader"));
}

TarContents readTorchTar(const ByteSourcePtr& file)
{
    TarContents contents{memberOf(file, "pickle"), {}};
    SourcesByNumber storages = readStorages(Records(memberOf(file, "storages")), file->name());
    Records records(memberOf(file, "tensors"));
    for (std::uint64_t left = records.pickled().count().value_or(0); left > 0; --left) {
        const Node id = records.pickled(); // key, storage's key, class
        const auto rank = static_cast<std::uint32_t>(records.numbers(1)[0]);
        if (rank > limits::rank) {
            throw pastLimit(file->name(), "dimensions in a tensor", limits::rank);
        }
        // There were no scalars yet: a tensor with no dimensions was an empty one.
        const Shape shape = rank == 0 ? Shape{0} : records.numbers(rank);
        const Shape strides = rank == 0 ? Shape{1} : records.numbers(rank);
        contents.tensors[id.item(0).integer().value_or(0)] =
            viewOf(storages[id.item(1).integer().value_or(0)], shape, records.numbers(1)[0], strides, file->name());
    }
    return contents;
}

} // namespace wscope::pytorch
