#include "core/quantization/recognition.h"

#include "core/base/text.h"
#include "core/base/thread_pool.h"
#include "core/io/input_errors.h"
#include "core/quantization/scheme.h"
#include "core/quantization/unknown_scheme.h"
#include "core/tensor/derived_sources.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <map>
#include <unordered_set>

namespace wscope {
namespace {

using namespace quantization;

/// The first that recognises a tensor takes it.
constexpr std::array schemes{&bitsandbytes, &compressedTensors, &gptq, &awq, &modelOpt, &gptOss, &mlx,
                             &quanto,       &torchao,           &fp8};

constexpr auto activationNames = std::to_array<std::string_view>(
    {"input_scale", "input_global_scale", "input_zero_point", "input_scale_ub", "output_scale", "output_zero_point",
     "scale_input", "qscale_act", "activation_scale"});

/// bitsandbytes may store its nibbles as a column of any dtype.
bool mayBeQuantized(const Tensor& tensor)
{
    const Shape& shape = tensor.shape();
    const bool isColumn = shape.size() == 2 && shape[1] == 1 && isPlain(tensor.dtype());
    return (mayHoldCodes(tensor.dtype()) || isColumn) && !shape.empty() && tensor.elements() > 0;
}

struct Found {
    const Scheme* scheme = nullptr;
    std::size_t weight = 0;
    std::vector<std::size_t> companions;
    std::shared_ptr<Encoding> encoding;
};

SourcePtr undecodable(const Tensor& tensor, const Encoding& encoding)
{
    const bool isUnknown =
        encoding.state == Encoding::State::UnknownScheme || encoding.state == Encoding::State::UnknownVariant;
    return unreadableSource(DType::Float32, tensor.shape(),
                            Error(ErrorKind::Unsupported, tensor.key, encoding.fault,
                                  isUnknown
                                      ? "dequantize it with the library that wrote it"
                                      : "download or quantize the model again, with the config that belongs to it"));
}

void adopt(Encoding& encoding, const Decoding& decoding, const std::string& key)
{
    const Shape counts = blockCounts(decoding.codes->shape(), decoding.block);
    encoding.values = decodedSource(decoding, key);
    encoding.codes = decoding.codes;
    encoding.levels = decoding.levels;
    encoding.scales = reinterpretSource(castSource(decoding.scales, DType::Float32), DType::Float32, counts);
    std::ranges::transform(decoding.block, decoding.codes->shape(), std::back_inserter(encoding.block),
                           std::ranges::min);
    encoding.codeBits = decoding.bits;
    encoding.commonZero = decoding.commonZero;
    encoding.groups = counts.back();
    encoding.isInteger = !decoding.levels && !isFloat(decoding.codes->dtype());
    encoding.hasSignedScales = decoding.hasSignedScales;
    encoding.rescalesChannels = decoding.rescalesChannels;
}

class Recogniser {
public:
    explicit Recogniser(Checkpoint& checkpoint)
        : m_checkpoint(checkpoint), m_index(checkpoint), m_declaration(checkpoint)
    {
    }

    void run()
    {
        forgetOutdated();
        std::vector<Found> found;
        for (std::size_t i = 0; i < m_checkpoint.tensors.size(); ++i) {
            const Tensor& tensor = m_checkpoint.tensors[i];
            if (std::optional<Found> group = !tensor.encoding && mayBeQuantized(tensor) ? recognise(i) : std::nullopt) {
                attach(group->encoding, i, group->companions);
                found.push_back(std::move(*group));
            }
        }
        // Some schemes read a few bytes, which for a remote file is a round trip each.
        parallelFor(found.size(), Job::current().silent(), [&](std::size_t i) { examine(found[i]); });
        std::map<std::vector<SourcePtr>, SourcePtr> valuesBySources;
        for (const Found& group : found) {
            // Tied names share their values too.
            std::vector<SourcePtr> sources{group.encoding->stored};
            std::ranges::transform(group.encoding->companions, std::back_inserter(sources),
                                   &Encoding::Companion::stored);
            group.encoding->values = valuesBySources.try_emplace(sources, group.encoding->values).first->second;
            m_checkpoint.tensors[group.weight].values = group.encoding->values;
        }
        attachUnknown();
        keepRefusals();
    }

private:
    /// An encoding is outdated if one of its tensors was replaced, or if something else is declared now. One that was
    /// refused is too, since an edit may have mended it.
    void forgetOutdated()
    {
        const EncodingGroups groups(m_checkpoint);
        std::unordered_set<const Encoding*> current;
        for (const Tensor& tensor : m_checkpoint.tensors) {
            if (tensor.isEncoded() && isCurrent(tensor, groups.of(tensor))) {
                current.insert(tensor.encoding.get());
            }
        }
        for (Tensor& tensor : m_checkpoint.tensors) {
            if (tensor.encoding && !current.contains(tensor.encoding.get())) {
                if (tensor.isEncoded() && tensor.encoding->state != Encoding::State::Decoded) {
                    m_refusals.emplace(tensor.stored.get(), std::pair(tensor.encoding->fault, tensor.values));
                }
                tensor.values = tensor.isCompanion ? tensor.values : makeTensor(tensor.key, tensor.stored).values;
                tensor.encoding.reset();
                tensor.isCompanion = false;
            }
        }
    }

    /// A weight that is refused for the same reason as before keeps its `values`, and so does not count as edited.
    void keepRefusals()
    {
        for (Tensor& tensor : m_checkpoint.tensors) {
            const auto before = tensor.isEncoded() ? m_refusals.find(tensor.stored.get()) : m_refusals.end();
            if (before != m_refusals.end() && before->second.first == tensor.encoding->fault) {
                tensor.values = before->second.second;
            }
        }
    }

    bool isCurrent(const Tensor& weight, const EncodingGroups::Group& group) const
    {
        const Encoding& encoding = *weight.encoding;
        const auto needed = std::ranges::count_if(
            encoding.companions, [](const Encoding::Companion& companion) { return companion.use != Use::Activation; });
        const auto present = std::ranges::count_if(encoding.companions, [&](const Encoding::Companion& companion) {
            return companion.use != Use::Activation && std::ranges::any_of(group.companions, [&](std::size_t i) {
                       return m_checkpoint.tensors[i].stored == companion.stored;
                   });
        });
        const bool isRedeclared =
            !m_declaration.digest().empty() && m_declaration.digest() != encoding.declarationDigest;
        return encoding.state == Encoding::State::Decoded && weight.stored == encoding.stored && present == needed &&
               !isRedeclared;
    }

    Candidate candidateAt(std::size_t position) const
    {
        return {m_checkpoint, m_index, m_declaration, m_checkpoint.tensors[position]};
    }

    std::optional<Found> recognise(std::size_t position) const
    {
        const Candidate candidate = candidateAt(position);
        for (const Scheme* scheme : schemes) {
            std::optional<Naming> naming = scheme->recognise(candidate);
            if (!naming) {
                continue;
            }
            for (const std::string_view name : activationNames) {
                naming->companions.push_back({std::string(name), Use::Activation});
            }
            Found found{scheme, position, {}, std::make_shared<Encoding>()};
            found.encoding->scheme = scheme->name;
            found.encoding->storedName = naming->storedName;
            found.encoding->logicalName = naming->logicalName;
            const std::size_t prefix = candidate.tensor.key.size() - naming->storedName.size();
            for (const auto& [name, use] : naming->companions) {
                if (const std::optional<std::size_t> at = candidate.find(naming->storedName, name)) {
                    const Tensor& companion = m_checkpoint.tensors[*at];
                    found.companions.push_back(*at);
                    found.encoding->companions.push_back({companion.key.substr(prefix), use, companion.stored});
                }
            }
            return found;
        }
        return std::nullopt;
    }

    void examine(const Found& found) const
    {
        const Candidate candidate = candidateAt(found.weight);
        Encoding& encoding = *found.encoding;
        try {
            Group group(candidate, encoding);
            const std::optional<Error> failure = failureOf([&] {
                const Decoding decoding = found.scheme->decoding(group);
                if (!m_declaration.conflict().empty()) {
                    mismatch(fmt::format("the config files disagree on its {}", m_declaration.conflict()));
                }
                adopt(encoding, decoding, candidate.tensor.key);
            });
            if (failure) {
                encoding.state = Encoding::State::Damaged;
                encoding.fault = failure->cause();
                encoding.values = unreadableSource(DType::Float32, candidate.tensor.shape(), *failure);
            }
        } catch (const Refusal& refusal) {
            encoding.state = refusal.state;
            encoding.fault = refusal.what();
            encoding.values = undecodable(candidate.tensor, encoding);
        }
    }

    void attach(const std::shared_ptr<Encoding>& encoding, std::size_t weight, std::span<const std::size_t> companions)
    {
        encoding->stored = m_checkpoint.tensors[weight].stored;
        encoding->declarationDigest = m_declaration.digest();
        m_checkpoint.tensors[weight].encoding = encoding;
        for (const std::size_t i : companions) {
            if (Tensor& companion = m_checkpoint.tensors[i]; !companion.encoding) {
                companion.encoding = encoding;
                companion.isCompanion = true;
            }
        }
    }

    void attachUnknown()
    {
        const bool isKnownMethod =
            std::ranges::any_of(schemes, [&](const Scheme* scheme) { return scheme->name == m_declaration.method(); });
        for (UnknownGroup& group : unknownGroupsIn(m_checkpoint, m_declaration, isKnownMethod)) {
            const auto encoding = std::make_shared<Encoding>(std::move(group.encoding));
            attach(encoding, group.weight, group.companions);
            encoding->values = undecodable(m_checkpoint.tensors[group.weight], *encoding);
            m_checkpoint.tensors[group.weight].values = encoding->values;
        }
    }

    Checkpoint& m_checkpoint;
    TensorIndex m_index;
    Declaration m_declaration;
    std::unordered_map<const TensorSource*, std::pair<std::string, SourcePtr>> m_refusals; // a fault and its values
};

} // namespace

void attachEncodings(Checkpoint& checkpoint)
{
    if (std::ranges::any_of(checkpoint.tensors,
                            [](const Tensor& tensor) { return tensor.encoding || mayBeQuantized(tensor); })) {
        Recogniser(checkpoint).run();
    }
}

} // namespace wscope
