#include "core/checkpoint/stamp.h"

#include "core/base/digest.h"
#include "core/base/thread_pool.h"

namespace wscope {
namespace {

constexpr std::uint64_t sampleBytes = 2048;
constexpr std::size_t mostTensorSamples = 1024;
constexpr std::size_t mostFileSamples = 256;

struct Sample {
    ByteSourcePtr bytes;
    std::uint64_t offset;
    std::uint64_t size;
};

/// Samples at even steps find a change to the whole model, however its tensors are laid out.
void addFileSamples(const Checkpoint& checkpoint, std::vector<Sample>& samples)
{
    for (const CheckpointFile& file : checkpoint.files) {
        // The stamp of a remote file is an ETag, which follows its content already.
        if (file.role != FileRole::Data || !file.bytes ||
            (!file.bytes->isLocalFile() && !file.bytes->stamp().empty())) {
            continue;
        }
        const std::uint64_t share = file.bytes->isLocalFile() ? mostFileSamples / checkpoint.files.size() : 0;
        const std::uint64_t count = std::min(std::max<std::uint64_t>(share, 2), file.size / sampleBytes + 1);
        const std::uint64_t size = std::min(sampleBytes, file.size);
        for (std::uint64_t i = 0; i < count; ++i) {
            samples.push_back({file.bytes, (file.size - size) / (2 * count) * (2 * i + 1), size});
        }
    }
}

/// A sample from the middle of each tensor finds a change to only a few of them, such as a merged adapter.
void addTensorSamples(const Checkpoint& checkpoint, std::vector<Sample>& samples)
{
    const std::size_t count = std::min(checkpoint.tensors.size(), mostTensorSamples);
    for (std::size_t i = 0; i < count; ++i) {
        const Tensor& tensor = checkpoint.tensors[i * checkpoint.tensors.size() / count];
        if (const std::optional<Extent> extent = tensor.stored->extent(); extent && extent->bytes->isLocalFile()) {
            const std::uint64_t size = std::min(sampleBytes, tensor.bytes());
            samples.push_back({extent->bytes, extent->offset + (tensor.bytes() - size) / 2, size});
        }
    }
}

} // namespace

std::string stampOf(const Checkpoint& checkpoint)
{
    Sha256 hash;
    hash.addField(checkpoint.editDigest);
    bool hasFiles = false;
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.bytes) {
            const std::string stamp = file.bytes->stamp();
            if (stamp.empty()) {
                return {};
            }
            hash.addField(file.name).addField(stamp);
            hasFiles = true;
        }
    }
    for (const Tensor& tensor : checkpoint.tensors) {
        hash.addField(tensor.key).addField(nameOf(tensor.dtype())).addField(formatIndex(tensor.shape()));
    }
    return hasFiles ? hash.finish() : "";
}

std::string sampleDigestOf(const Checkpoint& checkpoint)
{
    std::vector<Sample> samples;
    addFileSamples(checkpoint, samples);
    addTensorSamples(checkpoint, samples);
    std::vector<std::string> contents(samples.size());
    const auto readOne = [&](std::size_t i) {
        contents[i] = readString(*samples[i].bytes, samples[i].offset, samples[i].size);
    };
    parallelFor(samples.size(), Job::current().silent(), readOne, Work::Reading);
    Sha256 hash;
    for (const std::string& content : contents) {
        hash.addField(content);
    }
    return hash.finish();
}

} // namespace wscope
