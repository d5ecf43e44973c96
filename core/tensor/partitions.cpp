#include "core/tensor/partitions.h"

#include <algorithm>

namespace wscope {
namespace {

class PartitionedSource final : public TensorSource {
public:
    /// A `stripe` of 0 means that the tensor spans the joined buffers.
    PartitionedSource(PartitionsPtr partitions, std::uint64_t offset, std::uint64_t stripe, Shape shape)
        : TensorSource(partitions->byRank.front()->dtype(), std::move(shape)), m_partitions(std::move(partitions)),
          m_offset(offset), m_stripe(stripe)
    {
    }

    void read(ElementRange range, std::span<std::byte> out) const override
    {
        for (std::uint64_t at = range.first; at < range.end();) {
            const Run run = runAt(at, range.end());
            m_partitions->byRank[run.rank]->read(
                run.stored, out.subspan(byteCount(dtype(), at - range.first), byteCount(dtype(), run.stored.count)));
            at += run.stored.count;
        }
    }

    const Error* problem() const override
    {
        if (m_partitions->unreadableRanks.empty() || elements() == 0) {
            return nullptr;
        }
        const auto found = std::ranges::lower_bound(m_partitions->unreadableRanks, runAt(0, 1).rank);
        const bool needed =
            found != m_partitions->unreadableRanks.end() && *found <= runAt(elements() - 1, elements()).rank;
        return needed ? m_partitions->byRank[*found]->problem() : nullptr;
    }

    ReadHint readHint() const override { return m_partitions->byRank.front()->readHint(); }

    std::vector<Placement> placements() const override
    {
        std::vector<Placement> all;
        for (std::uint64_t at = 0; at < elements();) {
            const Run run = runAt(at, elements());
            for (const Placement& buffer : m_partitions->byRank[run.rank]->placements()) {
                all.push_back({.file = buffer.file,
                               .rank = static_cast<int>(run.rank),
                               .flat = ElementRange{at, run.stored.count},
                               .fileOffset = buffer.fileOffset + byteCount(dtype(), run.stored.first),
                               .bytes = byteCount(dtype(), run.stored.count)});
            }
            at += run.stored.count;
        }
        return all;
    }

private:
    struct Run {
        std::size_t rank;
        ElementRange stored;
    };

    /// The elements from `at` that one rank holds, up to `end` at most.
    Run runAt(std::uint64_t at, std::uint64_t end) const
    {
        if (m_stripe != 0) {
            return {at / m_stripe, {m_offset + at % m_stripe, std::min(m_stripe - at % m_stripe, end - at)}};
        }
        const std::vector<std::uint64_t>& starts = m_partitions->starts;
        const std::uint64_t joined = m_offset + at;
        const std::size_t rank = std::ranges::upper_bound(starts, joined) - starts.begin() - 1;
        return {rank, {joined - starts[rank], std::min(starts[rank + 1] - joined, end - at)}};
    }

    PartitionsPtr m_partitions;
    std::uint64_t m_offset;
    std::uint64_t m_stripe;
};

} // namespace

Partitions::Partitions(std::vector<SourcePtr> buffers) : byRank(std::move(buffers)), starts{0}
{
    for (std::size_t rank = 0; rank < byRank.size(); ++rank) {
        starts.push_back(starts.back() + byRank[rank]->elements());
        if (byRank[rank]->problem() != nullptr) {
            unreadableRanks.push_back(rank);
        }
    }
}

SourcePtr spanningSource(PartitionsPtr partitions, std::uint64_t first, Shape shape)
{
    return std::make_shared<PartitionedSource>(std::move(partitions), first, 0, std::move(shape));
}

SourcePtr stripedSource(PartitionsPtr partitions, std::uint64_t offset, std::uint64_t each, Shape shape)
{
    return std::make_shared<PartitionedSource>(std::move(partitions), offset, each, std::move(shape));
}

} // namespace wscope
