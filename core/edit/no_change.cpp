#include "core/edit/no_change.h"

#include "core/edit/edited_sources.h"
#include "core/edit/operations.h"
#include "core/io/location.h"
#include "core/tensor/passes.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace wscope {
namespace {

struct Replacement {
    SourcePtr before;
    SourcePtr after;
    ElementRange range;
};

bool isSameEntry(const Tensor& a, const Tensor& b)
{
    return a.key == b.key && a.nesting == b.nesting && a.dtype() == b.dtype() && a.shape() == b.shape();
}

/// For each tensor, the position of the first one that shares its source.
std::vector<std::size_t> firstSharers(const Checkpoint& checkpoint)
{
    std::unordered_map<const TensorSource*, std::size_t> first;
    std::vector<std::size_t> sharers;
    sharers.reserve(checkpoint.tensors.size());
    for (const Tensor& tensor : checkpoint.tensors) {
        sharers.push_back(first.try_emplace(tensor.stored.get(), sharers.size()).first->second);
    }
    return sharers;
}

bool hasSameBytes(const Replacement& replacement, const Job& job)
{
    const DType dtype = replacement.before->dtype();
    const ElementRange& range = replacement.range;
    const std::uint64_t step =
        std::max(chunkElements, combined(replacement.before->readHint(), replacement.after->readHint()).chunkElements);
    bool same = isPlain(dtype);
    try {
        for (std::uint64_t first = range.first; same && first < range.end(); first += step) {
            forEachChunkOfBoth(*replacement.before, *replacement.after, {first, std::min(step, range.end() - first)},
                               job.silent(), [&](ElementRange chunk, const std::byte* left, const std::byte* right) {
                                   same = same && std::memcmp(left, right, byteCount(dtype, chunk.count)) == 0;
                               });
        }
    } catch (const Error&) {
        job.throwIfStopped();
        return false; // The scan will report why the tensor cannot be read.
    }
    return same;
}

} // namespace

bool isUnchanged(const Checkpoint& before, const Checkpoint& after, const Job& job)
{
    if (!std::ranges::equal(before.values, after.values, isSameValue) ||
        !std::ranges::equal(before.tensors, after.tensors, isSameEntry)) {
        return false;
    }
    std::vector<Replacement> replacements;
    std::uint64_t elements = 0;
    for (std::size_t i = 0; i < before.tensors.size(); ++i) {
        const SourcePtr& old = before.tensors[i].stored;
        if (const SourcePtr& now = after.tensors[i].stored; now != old) {
            replacements.push_back({old, now, rangeThatMayDiffer(old, now)});
            elements += replacements.back().range.count;
        }
    }
    // One typed cell of a remote tensor is on show, and so has been fetched already.
    const auto isFetched = [](const CheckpointFile& file) { return file.bytes && isRemote(file.bytes->name()); };
    const std::uint64_t mostElements = std::ranges::any_of(after.files, isFetched) ? 1 : operations::elementsInAMoment;
    return elements <= mostElements &&
           std::ranges::all_of(replacements, [&](const Replacement& one) { return hasSameBytes(one, job); }) &&
           firstSharers(before) == firstSharers(after);
}

bool isSameValue(const PlainValue& a, const PlainValue& b)
{
    // Zeros of both signs are equal as numbers, so the text is compared too.
    return a.key == b.key && a.nesting == b.nesting && a.value == b.value && a.origin == b.origin &&
           a.storedType == b.storedType && a.value.display() == b.value.display();
}

} // namespace wscope
