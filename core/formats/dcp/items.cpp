#include "core/formats/dcp/items.h"

#include "core/formats/pytorch/tensor_finder.h"
#include "core/io/decoded_bytes.h"
#include "core/io/input_errors.h"

#include <fmt/format.h>

namespace wscope::dcp {
namespace {

class ChunkSource final : public TensorSource {
public:
    ChunkSource(DType dtype, Shape shape, Item item) : TensorSource(dtype, std::move(shape)), m_item(std::move(item)) {}

    void read(ElementRange range, std::span<std::byte> out) const override { stored().read(range, out); }
    const Error* problem() const override { return m_item.problem(); }

    ReadHint readHint() const override
    {
        // Strides are known only from the archive. If that is bad, reading will say so.
        ReadHint hint{.sequential = m_item.compressions > 0};
        constexpr std::uint64_t smallEnoughForOneRead = 64 << 10;
        if (bytes() > smallEnoughForOneRead && m_item.compressions == 0) {
            failureOf([&] { hint = stored().readHint(); });
        }
        return hint;
    }

    std::optional<Extent> extent() const override { return problem() != nullptr ? std::nullopt : stored().extent(); }

    std::vector<Placement> placements() const override
    {
        return {{.file = m_item.file->path, .fileOffset = m_item.offset, .bytes = m_item.length}};
    }

private:
    const TensorSource& stored() const
    {
        std::unique_lock lock(m_item.file->mutex);
        if (!m_stored) {
            lock.unlock();
            SourcePtr loaded = load();
            lock.lock();
            m_stored = m_stored ? m_stored : std::move(loaded);
        }
        return *m_stored;
    }

    SourcePtr load() const
    {
        constexpr std::uint64_t slack = 64 << 20;
        pytorch::TorchFile archive(m_item.open(bytes() + slack));
        const std::string what = fmt::format("the item at byte {}", m_item.offset);
        SourcePtr source = pytorch::TensorFinder(archive).require(archive.root(), what);
        if (source->dtype() != dtype() || source->shape() != shape()) {
            throw Error(ErrorKind::Malformed, m_item.file->path,
                        fmt::format("{} is {} {}, but the index says {} {}", what, nameOf(source->dtype()),
                                    formatShape(source->shape()), nameOf(dtype()), formatShape(shape())),
                        "copy the index and the data files from the same save");
        }
        return source;
    }

    Item m_item;
    mutable SourcePtr m_stored;
};

} // namespace

const Error* Item::problem() const
{
    const bool present = file->bytes && offset <= file->bytes->size() && length <= file->bytes->size() - offset;
    return present ? nullptr : &*file->problem;
}

ByteSourcePtr Item::open(std::uint64_t mostBytes) const
{
    if (const Error* why = problem()) {
        throw Error(*why);
    }
    ByteSourcePtr bytes = sliceOf(file->bytes, offset, length);
    for (int i = 0; i < compressions; ++i) {
        bytes = decodedBytes(std::move(bytes), StreamCoding::Zstandard, std::nullopt, mostBytes);
    }
    const std::string head = readString(*bytes, 0, std::min<std::uint64_t>(bytes->size(), 16));
    if (!ZipArchive::recognises(head) && !pytorch::TorchFile::isPickle(head)) {
        throw Error(ErrorKind::Malformed, file->path,
                    fmt::format("no item starts at byte {}, where the index puts one", offset),
                    "copy the index and the data files from the same save");
    }
    return bytes;
}

SourcePtr chunkSource(DType dtype, Shape shape, Item item)
{
    return std::make_shared<ChunkSource>(dtype, std::move(shape), std::move(item));
}

} // namespace wscope::dcp
