#include "core/analysis/statistics/digests.h"

#include "core/base/digest.h"
#include "core/base/thread_pool.h"
#include "core/tensor/passes.h"

namespace wscope {

std::vector<std::optional<std::string>> digestsOf(const Checkpoint& checkpoint, bool lenient, const Job& job)
{
    std::uint64_t bytes = 0;
    for (const Tensor& tensor : checkpoint.tensors) {
        bytes += tensor.bytes();
    }
    job.beginStage("Hashing", bytes);
    std::vector<std::optional<std::string>> digests(checkpoint.tensors.size());
    parallelFor(digests.size(), job, [&](std::size_t i) {
        const TensorSource& source = *checkpoint.tensors[i].stored;
        if (source.problem() != nullptr) {
            return;
        }
        try {
            Sha256 hash;
            forEachChunk(source, {0, source.elements()}, job, [&](ElementRange chunk, const std::byte* data) {
                hash.add({data, byteCount(source.dtype(), chunk.count)});
            });
            digests[i] = hash.finish();
        } catch (const Error& error) {
            if (!lenient || error.kind() == ErrorKind::Cancelled) {
                throw;
            }
        }
    });
    return digests;
}

} // namespace wscope
