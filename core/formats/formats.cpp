#include "core/formats/formats.h"

#include "core/base/text.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/deepspeed/deepspeed.h"
#include "core/formats/diffusers/diffusers.h"
#include "core/formats/flax/flax.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/model_parallel/model_parallel.h"
#include "core/formats/numpy/numpy.h"
#include "core/formats/offload/offload.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/orbax/orbax.h"
#include "core/formats/pytorch/pytorch.h"
#include "core/formats/rank_files/rank_files.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/formats/torch_archives/torch_archives.h"

namespace wscope {

std::span<const Format> allFormats()
{
    // A whole model comes before the sharded state that a trainer may have left beside it. safetensors comes before
    // zip files and pickles, because the length that it starts with can look like their magic numbers. Formats
    // with no magic number come last.
    static const std::vector<Format> formats{
        offload::descriptor(),
        gguf::descriptor(),
        dcp::fragmentsDescriptor(),
        diffusers::descriptor(),
        huggingface::descriptor(),
        dcp::descriptor(),
        deepspeed::descriptor(),
        model_parallel::megatronDescriptor(),
        model_parallel::metaDescriptor(),
        model_parallel::neuronDescriptor(),
        rank_files::descriptor(),
        orbax::descriptor(),
        tensorflow::descriptor(),
        safetensors::descriptor(),
        numpy::npyDescriptor(),
        torch_archives::exportDescriptor(),
        torch_archives::packageDescriptor(),
        pytorch::descriptor(),
        hdf5::kerasDescriptor(),
        numpy::npzDescriptor(),
        hdf5::descriptor(),
        flax::descriptor(),
        onnx::descriptor(),
    };
    return formats;
}

namespace {

constexpr auto foreignExtensions = std::to_array<std::string_view>({
    ".h5",     ".hdf5",    ".keras",  ".onnx", ".onnx_data", ".onnx.data", ".pb",       ".tflite", ".msgpack",
    ".ot",     ".mlmodel", ".engine", ".pte",  ".pt2",       ".nemo",      ".pdparams", ".ggml",   ".t7",
    ".joblib", ".distcp",  ".zip",    ".tar",  ".tar.gz",    ".tgz",       ".tar.zst",
});

bool hasExtension(std::string_view name, std::span<const std::string_view> extensions)
{
    const std::string lower = toLower(name);
    return std::ranges::any_of(extensions, [&](std::string_view extension) { return lower.ends_with(extension); });
}

template <typename Predicate>
const Format* firstFormat(const Predicate& matches)
{
    const std::span<const Format> formats = allFormats();
    const auto found = std::ranges::find_if(formats, matches);
    return found != formats.end() ? &*found : nullptr;
}

bool accepts(const FormatReader& reader, const Candidate& candidate)
{
    return reader.recognises != nullptr && reader.recognises(candidate);
}

} // namespace

const Format* folderFormatOf(const Candidate& candidate)
{
    return firstFormat([&](const Format& format) { return accepts(format.folderReader, candidate); });
}

const Format* fileFormatOf(const Candidate& candidate)
{
    return firstFormat([&](const Format& format) { return accepts(format.fileReader, candidate); });
}

const Format* formatByExtension(std::string_view name)
{
    return firstFormat(
        [&](const Format& format) { return !format.writers.empty() && hasExtension(name, format.extensions); });
}

bool hasReadOnlyExtension(std::string_view name)
{
    return firstFormat([&](const Format& format) {
               return format.writers.empty() && hasExtension(name, format.extensions);
           }) != nullptr;
}

bool hasForeignExtension(std::string_view name)
{
    return hasExtension(name, foreignExtensions) && formatByExtension(name) == nullptr;
}

std::span<const TargetInfo> allTargets()
{
    static const std::vector<TargetInfo> targets = [] {
        std::vector<TargetInfo> all;
        for (const Format& format : allFormats()) {
            for (TargetInfo writer : format.writers) {
                writer.extension = writer.format.empty() ? format.extensions.front() : "";
                all.push_back(writer);
            }
        }
        std::ranges::stable_sort(all, {}, &TargetInfo::menuPlace);
        return all;
    }();
    return targets;
}

const TargetInfo& infoOf(Target target)
{
    const std::span<const TargetInfo> targets = allTargets();
    const auto found = std::ranges::find(targets, target, &TargetInfo::target);
    if (found == targets.end()) {
        throw Error(ErrorKind::Invalid, std::string(target.id), "no format has such a writer");
    }
    return *found;
}

Layout layOut(const Checkpoint& checkpoint, Target target, const LayoutOptions& options)
{
    return infoOf(target).layOut(checkpoint, options);
}

std::optional<Target> ownTargetOf(const Checkpoint& checkpoint)
{
    for (const Format& format : allFormats()) {
        for (const TargetInfo& writer : format.writers) {
            if (format.name == checkpoint.format && writer.reproduces(checkpoint)) {
                return writer.target;
            }
        }
    }
    return std::nullopt;
}

Target nearestTargetOf(const Checkpoint& checkpoint)
{
    if (const Format* own = firstFormat(
            [&](const Format& format) { return format.name == checkpoint.format && format.nearestTarget; })) {
        return *own->nearestTarget;
    }
    const bool hasSavedValues =
        std::ranges::find(checkpoint.values, ValueOrigin::State, &PlainValue::origin) != checkpoint.values.end();
    return hasSavedValues ? Target::PytorchFile : Target::SafetensorsFile;
}

} // namespace wscope
