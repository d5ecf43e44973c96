#include "core/export/plan/dtype_choice.h"

#include "core/analysis/compare/alignment.h"
#include "core/base/numbers.h"
#include "core/base/scratch.h"
#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/conventions/key_meaning.h"
#include "core/edit/casting.h"
#include "core/formats/opening/open.h"
#include "core/tensor/reduce.h"
#include "core/training/model_config.h"

#include <array>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>

namespace wscope {
namespace {

std::optional<DType> requireFloat(std::optional<DType> dtype)
{
    if (dtype && !isFloat(*dtype)) {
        throw Error(ErrorKind::Invalid, "",
                    fmt::format("an export casts to floating-point dtypes, and {} is not one", nameOf(*dtype)),
                    "choose one such as bfloat16, or a scheme for --quantize");
    }
    return dtype;
}

std::optional<DType> generalDType(const Checkpoint& checkpoint, const ExportOptions& options)
{
    const std::optional<DType> declared = configDTypeOf(checkpoint);
    if (options.dtypeFromConfig && !declared) {
        throw Error(ErrorKind::Invalid, checkpoint.location, "there is no config.json that names a dtype",
                    "name the dtype yourself");
    }
    return requireFloat(options.dtypeFromConfig ? declared : options.dtype);
}

void followReference(const Checkpoint& checkpoint, const std::string& location, DTypeChoice& choice, const Job& job)
{
    const Checkpoint reference = openCheckpoint(location, {}, job);
    const Alignment alignment = align(checkpoint, reference);
    std::unordered_map<SourcePtr, const Tensor*> matches;
    for (const Pair& pair : alignment.pairs) {
        if (pair.left && pair.right) {
            matches.emplace(checkpoint.tensors[*pair.left].stored, &reference.tensors[*pair.right]);
        }
    }
    if (matches.empty()) {
        throw Error(ErrorKind::Invalid, reference.location, "none of its keys matches the checkpoint's",
                    "choose a checkpoint of the same model, or rename the keys");
    }
    std::vector<std::string> unserved;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const Tensor* match = matches.contains(tensor.stored) ? matches.at(tensor.stored) : nullptr;
        if (tensor.isCompanion || (tensor.isEncoded() && match != nullptr && match->isEncoded())) {
            choice.dtypes[i].reset();
            continue;
        }
        // Taking a quantized match's dtype without its scales would ruin the values.
        const bool castable =
            match != nullptr && match->stored == match->values &&
            (holdsFloats(tensor) ? isFloat(match->dtype()) : isPlain(tensor.dtype()) && !isFloat(match->dtype()));
        if (castable || (match != nullptr && !tensor.encoding && match->dtype() == tensor.dtype())) {
            choice.dtypes[i] = match->dtype();
        } else {
            unserved.push_back(tensor.key);
        }
    }
    if (!unserved.empty()) {
        choice.notes.push_back(fmt::format("The reference has no match of a like kind for {}: {}.",
                                           countOf(unserved.size(), "tensor"), listOf(unserved)));
    }
}

bool overflows(const TensorSource& source, DType dtype, const Job& job)
{
    return reduceStretches<std::uint64_t>(source.elements(), source.readHint(), job, [&](ElementRange stretch) {
               std::uint64_t count = 0;
               const Scratch result(byteCount(dtype, chunkElements));
               forEachChunk(source, stretch, job, [&](ElementRange chunk, const std::byte* data) {
                   count += cast(source.dtype(), data, dtype, result.data(), chunk.count);
               });
               return count;
           }) > 0;
}

void keepWhatOverflows(const Checkpoint& checkpoint, DTypeChoice& choice, const Job& job)
{
    std::vector<std::size_t> atRisk;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        if (const std::optional<DType> dtype = choice.dtypes[i]; isChangedByCast(checkpoint.tensors[i], dtype)) {
            if (const SourcePtr& input = castInput(checkpoint.tensors[i], *dtype);
                mayOverflow(input->dtype(), *dtype)) {
                atRisk.push_back(i);
                bytes += input->bytes();
            }
        }
    }
    job.beginStage("Looking for overflows", bytes);
    parallelFor(atRisk.size(), job, [&](std::size_t i) {
        std::optional<DType>& dtype = choice.dtypes[atRisk[i]];
        if (overflows(*castInput(checkpoint.tensors[atRisk[i]], *dtype), *dtype, job)) {
            dtype.reset();
        }
    });
    std::vector<std::string> kept;
    for (const std::size_t i : atRisk) {
        if (!choice.dtypes[i]) {
            kept.push_back(checkpoint.tensors[i].key);
        }
    }
    if (!kept.empty()) {
        choice.notes.push_back(fmt::format("Not cast, as values would overflow: {}. A loader that casts to the "
                                           "config's dtype will still overflow them.",
                                           listOf(kept)));
    }
}

void warnOfSecondMoments(const Checkpoint& checkpoint, DTypeChoice& choice)
{
    // They are squares of small gradients, far below what float16 or fp8 can hold.
    constexpr double usuallyEnough = 1e-30;
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const std::optional<DType> dtype = choice.dtypes[i];
        if (dtype && dtype != tensor.dtype() && contains(tensor.key, "exp_avg_sq")) {
            count += rangeOf(*dtype).smallest > usuallyEnough ? 1 : 0;
        }
    }
    if (count > 0) {
        choice.notes.push_back(
            fmt::format("The cast will flush the small values of {} to zero, and Adam divides by them. To "
                        "resume training, keep their dtype (--cast '*exp_avg_sq*=keep').",
                        countOf(count, "second moment")));
    }
}

/// Whether a cast of everything passes over this tensor, although a rule for its key may still cast it.
bool staysFloat32(const Tensor& tensor, Target target)
{
    const auto needsFloat32 = infoOf(target).needsFloat32;
    return (needsFloat32 != nullptr && needsFloat32(tensor)) ||
           (tensor.dtype() == DType::Float32 && isRouterBias(tensor.key));
}

/// Takes back the casts of such tensors, and returns their positions.
std::vector<std::size_t> spareFloat32(const Checkpoint& checkpoint, Target target, DTypeChoice& choice)
{
    std::vector<std::size_t> spared;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        std::optional<DType>& dtype = choice.dtypes[i];
        if (dtype && dtype != DType::Float32 && dtype != tensor.dtype() && staysFloat32(tensor, target)) {
            dtype = DType::Float32;
            spared.push_back(i);
        }
    }
    return spared;
}

void noteFloat32(const Checkpoint& checkpoint, std::span<const std::size_t> spared, Target target, DTypeChoice& choice)
{
    const auto needsFloat32 = infoOf(target).needsFloat32;
    std::vector<std::string> kept;
    for (const std::size_t i : spared) {
        if (choice.dtypes[i] == DType::Float32) {
            kept.push_back(checkpoint.tensors[i].key);
        }
    }
    if (!kept.empty()) {
        choice.notes.push_back(fmt::format("Kept in float32, because {}: {}. An exception (--cast) overrides this.",
                                           needsFloat32 != nullptr ? "the programs that run this format need it"
                                                                   : "a rounded bias sends tokens to other experts",
                                           listOf(kept)));
    }
    std::vector<std::string> atRisk;
    for (std::size_t i = 0; needsFloat32 != nullptr && i < checkpoint.tensors.size(); ++i) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (tensor.dtype() == DType::Float32 && choice.dtypes[i].value_or(DType::Float32) != DType::Float32 &&
            needsFloat32(tensor)) {
            atRisk.push_back(tensor.key);
        }
    }
    if (!atRisk.empty()) {
        choice.notes.push_back(
            fmt::format("llama.cpp aborts unless norms, biases and the like are float32, and an exception casts {}.",
                        listOf(atRisk)));
    }
}

} // namespace

const std::string& dtypeReferenceOf(const ExportOptions& options)
{
    const bool namesDType = options.dtype || options.dtypeFromConfig || !options.dtypeLike.empty();
    return namesDType ? options.dtypeLike : options.like;
}

bool appliesTo(const CastRule& rule, const Tensor& tensor, const Tensor& origin)
{
    return std::ranges::any_of(std::array{&tensor, &origin}, [&](const Tensor* named) {
        return globSelects(rule.glob, named->key) ||
               (named->isEncoded() && globSelects(rule.glob, logicalKeyOf(*named)));
    });
}

DTypeChoice chooseDTypes(const Checkpoint& checkpoint, std::span<const Tensor> origins, const ExportOptions& options,
                         const Job& job)
{
    const std::optional<DType> general = generalDType(checkpoint, options);
    const std::vector<bool> spared = sparedFromCasts(checkpoint);
    DTypeChoice choice;
    // What is to be quantized anew must be decoded first.
    const std::optional<DType> decoded = general || options.quantize.empty() ? general : computingDTypeOf(checkpoint);
    for (std::size_t i = 0; i < spared.size(); ++i) {
        const std::optional<DType> wanted = checkpoint.tensors[i].isEncoded() ? decoded : general;
        choice.dtypes.push_back(spared[i] ? std::nullopt : wanted);
    }
    std::vector<std::size_t> inFloat32 = spareFloat32(checkpoint, options.target, choice);
    if (const std::string& reference = dtypeReferenceOf(options); !reference.empty()) {
        followReference(checkpoint, reference, choice, job);
        // A reference may round a router's bias, but it cannot give what the target's loaders refuse.
        if (infoOf(options.target).needsFloat32 != nullptr) {
            inFloat32 = spareFloat32(checkpoint, options.target, choice);
        }
    }
    for (const CastRule& rule : options.casts) {
        bool matched = false;
        for (std::size_t i = 0; i < spared.size(); ++i) {
            const Tensor& tensor = checkpoint.tensors[i];
            if (appliesTo(rule, tensor, origins[i])) {
                const bool named = holdsFloats(tensor) && (rule.glob == tensor.key || rule.glob == origins[i].key);
                choice.dtypes[i] = spared[i] && !named ? std::nullopt : requireFloat(rule.dtype);
                matched = true;
            }
        }
        if (!matched) {
            choice.notes.push_back(fmt::format("No tensor matches the exception “{}”.", rule.glob));
        }
    }
    if (options.onOverflow == OverflowPolicy::KeepDType) {
        keepWhatOverflows(checkpoint, choice, job);
    }
    warnOfSecondMoments(checkpoint, choice);
    noteFloat32(checkpoint, inFloat32, options.target, choice);
    return choice;
}

} // namespace wscope
