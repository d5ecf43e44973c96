#include "core/layouts/conversion.h"

#include "core/base/text.h"
#include "core/checkpoint/encoding.h"
#include "core/layouts/contradictions.h"
#include "core/layouts/key_head_copies.h"
#include "core/layouts/rows.h"
#include "core/training/parameters.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace wscope::layouts {
namespace {

const Framework& requireFramework(const Checkpoint& checkpoint)
{
    const Framework* framework = frameworkOf(checkpoint);
    if (framework == nullptr) {
        throw Error(
            ErrorKind::Unsupported, checkpoint.location,
            fmt::format("its keys{} follow no known layout",
                        checkpoint.tensors.empty() ? "" : ", such as '" + checkpoint.tensors.front().key + "',"),
            "rename them with --rename, or follow a model with --like");
    }
    return *framework;
}

class Converter {
public:
    Converter(const Checkpoint& checkpoint, const Model& model, Purpose purpose, const Job& job)
        : m_checkpoint(checkpoint), m_model(model), m_isStrict(purpose == Purpose::Export), m_job(job),
          m_framework(requireFramework(checkpoint))
    {
    }

    Conversion run(std::uint64_t tensorRanks) &&
    {
        m_result.framework = &m_framework;
        const ParameterLinks links = linkParameters(m_checkpoint);
        // Master weights serve only where the module's own are not stored, as under ZeRO-3.
        for (const Part part : {Part::Weight, Part::Master, Part::Moment, Part::Other}) {
            for (std::size_t i = 0; i < links.parts.size(); ++i) {
                if (links.parts[i] == part && !m_checkpoint.tensors[i].isCompanion) {
                    take(i, part);
                }
            }
        }
        if (m_framework.mayCopyKeyHeads) {
            if (std::string note = dropKeyHeadCopies(m_placed, m_model, tensorRanks, where(), m_job); !note.empty()) {
                m_result.notes.push_back(std::move(note));
            }
        }
        if (m_isStrict) {
            listModel();
        } else {
            listEverything();
        }
        return std::move(m_result);
    }

private:
    const std::string& where() const { return m_checkpoint.location; }
    const std::string& keyAt(std::size_t position) const { return m_checkpoint.tensors[position].key; }

    [[noreturn]] void contradiction(const std::string& cause) const
    {
        throw Error(ErrorKind::Invalid, where(), cause,
                    "give the config of the model that was trained (--config-from)");
    }

    void hasNoPlace(std::size_t position, std::string_view why)
    {
        if (m_isStrict) {
            throw Error(
                ErrorKind::Invalid, where(),
                fmt::format("'{}' has no place in a {} model{}", keyAt(position), m_model.family->modelType, why),
                "check the config; if the model does not need it, leave it out with --drop");
        }
        m_result.leftOut.push_back(position);
    }

    void take(std::size_t position, Part part)
    {
        const Tensor& tensor = m_checkpoint.tensors[position];
        const std::optional<Match> match =
            part <= Part::Master ? matchOf(m_framework, logicalKeyOf(tensor)) : std::nullopt;
        const bool isNoWeight = match ? match->mapping->step == Step::LeaveOut
                                      : part != Part::Weight || contains(tensor.key, "._extra_state");
        if (isNoWeight) {
            m_result.leftOut.push_back(position);
            return;
        }
        const SourcePtr& source = tensor.isEncoded() ? tensor.values : tensor.stored;
        if (const Error* problem = source->problem(); problem != nullptr && m_isStrict) {
            throw Error(*problem);
        }
        if (!match || !isPlain(source->dtype()) || source->elements() == 0) {
            hasNoPlace(position, "");
        } else if (match->mapping->step != Step::LeaveOutIfZero) {
            m_position = position;
            m_yields = part == Part::Master;
            unstack(source, *match);
        } else if (m_isStrict && !isAllZeros(source, m_job.silent())) {
            hasNoPlace(position, ", and changes which experts are chosen");
        } else {
            m_result.leftOut.push_back(position);
        }
    }

    void unstack(const SourcePtr& source, Match match)
    {
        const Slot slot = match.mapping->slots[0];
        const bool stacksLayers = slot > Slot::Head && !match.layer;
        if (source->shape().empty()) {
            contradiction(fmt::format("'{}' has too few axes", keyAt(m_position)));
        }
        if (!stacksLayers && (slot < Slot::ExpertGate || match.expert)) {
            applyStep(source, match);
            return;
        }
        const std::uint64_t expected = stacksLayers ? m_model.layers : m_model.experts;
        if (source->shape()[0] != expected) {
            contradiction(fmt::format("'{}' holds {} {}, but the config has {}", keyAt(m_position), source->shape()[0],
                                      stacksLayers ? "layers" : "experts", expected));
        }
        for (std::uint64_t index = 0; index < expected; ++index) {
            (stacksLayers ? match.layer : match.expert) = index;
            unstack(itemOf(source, index), match);
        }
    }

    void applyStep(const SourcePtr& source, const Match& match)
    {
        const std::uint64_t rows = source->shape()[0];
        const std::uint64_t size = m_model.headSize;
        const std::uint64_t queryRows = m_model.heads * size;
        const auto requireRows = [&](bool fit) {
            if (!fit) {
                contradiction(fmt::format(
                    "the {} rows of '{}' do not fit the config's {} heads of {}, with {} for keys and values", rows,
                    keyAt(m_position), m_model.heads, size, m_model.keyHeads));
            }
        };
        switch (match.mapping->step) {
        case Step::TrimPadding:
            place(match, {rowRange(source, 0, std::min(rows, m_model.vocabulary))});
            break;
        case Step::Rotary:
            requireRows(rows % size == 0 && size % 2 == 0);
            place(match, {hasRotaryPairs() ? pairsToHalves(source, size) : source});
            break;
        case Step::SplitHalves:
            place(match, {rowRange(source, 0, rows / 2), rowRange(source, rows / 2, rows - rows / 2)});
            break;
        case Step::SplitGroups: {
            const std::uint64_t groups = m_model.keyHeads;
            const std::uint64_t queries = queryRows / groups;
            requireRows(rows == groups * (queries + 2 * size));
            place(match, {rowsOfEachGroup(source, groups, 0, queries), rowsOfEachGroup(source, groups, queries, size),
                          rowsOfEachGroup(source, groups, queries + size, size)});
            break;
        }
        case Step::SplitThirds: {
            requireRows(rows > queryRows && (rows - queryRows) % 2 == 0);
            const std::uint64_t half = (rows - queryRows) / 2;
            place(match, {rowRange(source, 0, queryRows), rowRange(source, queryRows, half),
                          rowRange(source, queryRows + half, half)});
            break;
        }
        default:
            place(match, {source});
        }
    }

    bool hasRotaryPairs() const
    {
        if (m_model.family->metaRotary == MetaRotary::Unknown) {
            contradiction(fmt::format("the order in which {} stores the rotary rows of a {} model is not known",
                                      m_framework.name, m_model.family->modelType));
        }
        return m_model.family->metaRotary == MetaRotary::Pairs;
    }

    void place(const Match& match, std::initializer_list<SourcePtr> parts)
    {
        const Slot* slot = match.mapping->slots.data();
        for (const SourcePtr& part : parts) {
            Place target{*slot++, match.layer.value_or(0), match.expert.value_or(0), match.isBias};
            // transformers has this one name for the second norm of most families, and for the first of OLMo's.
            if (m_model.family->normsFollowBlocks && contains(match.mapping->key, "post_attention_layernorm")) {
                target.slot = Slot::AttentionNorm;
            }
            if (target.layer >= m_model.layers && m_isStrict) {
                contradiction(
                    fmt::format("it holds '{}', but the config has {} layers", keyAt(m_position), m_model.layers));
            }
            const bool fits = m_model.shapeOf(target).has_value();
            if (fits && m_placed.try_emplace(target, Placed{part, m_position}).second) {
                continue;
            }
            if (fits && m_yields) {
                m_result.leftOut.push_back(m_position);
            } else {
                hasNoPlace(m_position, fits ? ", where '" + keyAt(m_placed.at(target).origin) + "' has taken it" : "");
            }
        }
    }

    void add(const Place& target, const Placed& placed)
    {
        m_result.tensors.push_back(makeTensor(m_model.keyOf(target), placed.source));
        m_result.origins.push_back(placed.origin);
    }

    void listModel()
    {
        m_model.forEachPlace([&](const Place& target) {
            const auto found = m_placed.find(target);
            if (found == m_placed.end()) {
                throw Error(ErrorKind::Invalid, where(),
                            fmt::format("it holds nothing for {}, which the config calls for", m_model.keyOf(target)),
                            "check that no rank's file is missing, and that the config is this model's");
            }
            if (const Shape& shape = found->second.source->shape(); shape != m_model.shapeOf(target)) {
                throw Error(ErrorKind::Invalid, where(),
                            fmt::format("'{}' gives {} the shape {}, but the config calls for {}",
                                        keyAt(found->second.origin), m_model.keyOf(target), formatIndex(shape),
                                        formatIndex(*m_model.shapeOf(target))),
                            "check that no rank's file is missing, and that the config is this model's");
            }
            add(target, found->second);
        });
        const auto head = m_placed.find({Slot::Head});
        if (m_model.isTied && head != m_placed.end() &&
            !holdSameValues(head->second.source, m_placed.at({Slot::Embedding}).source, m_job.silent())) {
            contradiction(fmt::format("the config ties the head to the embedding, but '{}' differs from it",
                                      keyAt(head->second.origin)));
        }
    }

    void listEverything()
    {
        for (const auto& [target, placed] : m_placed) {
            add(target, placed);
        }
        std::ranges::sort(m_result.leftOut);
        m_result.leftOut.erase(std::ranges::unique(m_result.leftOut).begin(), m_result.leftOut.end());
        for (const std::size_t position : std::exchange(m_result.leftOut, {})) {
            m_result.tensors.push_back(m_checkpoint.tensors[position]);
            m_result.origins.push_back(position);
        }
    }

    const Checkpoint& m_checkpoint;
    const Model& m_model;
    bool m_isStrict;
    const Job& m_job;
    const Framework& m_framework;
    PlacedTensors m_placed;
    Conversion m_result;
    std::size_t m_position = 0; // of the tensor that is being placed
    bool m_yields = false;      // it gives way to one that has its place already
};

Records recordsOf(const Framework& framework, const Checkpoint& opened)
{
    return framework.recordsOf != nullptr ? framework.recordsOf(opened) : Records{.gap = "it records no config"};
}

} // namespace

Value ownConfigOf(const Checkpoint& checkpoint)
{
    const Records records = recordsOf(requireFramework(checkpoint), checkpoint);
    if (!records.gap.empty()) {
        throw Error(ErrorKind::Invalid, checkpoint.location, "the model's config is not known, as " + records.gap,
                    "take it from the folder of a transformers model (--config-from)");
    }
    return records.config;
}

Conversion toTransformers(const Checkpoint& checkpoint, const Checkpoint& opened, const Value& config, Purpose purpose,
                          const Job& job)
{
    const Model model(config, checkpoint.location);
    const std::vector<std::string> notes =
        holdAgainstRecords(model, config, recordsOf(requireFramework(checkpoint), opened), checkpoint.location);
    const PlainValue* ranks = opened.findValue(tensorRanksKey);
    Conversion conversion = Converter(checkpoint, model, purpose, job)
                                .run(ranks != nullptr ? ranks->value.unsignedInteger().value_or(1) : 1);
    conversion.notes.insert(conversion.notes.end(), notes.begin(), notes.end());
    return conversion;
}

bool needsConversion(const Checkpoint& checkpoint)
{
    const Framework* framework = frameworkOf(checkpoint);
    return framework != nullptr &&
           (!framework->hasTransformersNames || checkpoint.findValue(tensorRanksKey) != nullptr);
}

} // namespace wscope::layouts
