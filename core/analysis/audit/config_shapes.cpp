#include "core/analysis/audit/wrong_shapes.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/config_fields.h"
#include "core/conventions/key_meaning.h"
#include "core/conventions/roles.h"

#include <algorithm>
#include <fmt/format.h>
#include <ranges>

namespace wscope::checks {
namespace {

/// The tensors that contradict one setting of the config in one way.
struct Contradiction {
    std::vector<std::size_t> tensors;
    Shape wanted; // for the first
};

class ConfigShapes {
public:
    explicit ConfigShapes(Subject& subject) : m_subject(subject)
    {
        for (const SizeField field : {SizeField::Hidden, SizeField::Intermediate, SizeField::Heads,
                                      SizeField::KeyValueHeads, SizeField::HeadSize, SizeField::Experts}) {
            m_sizes[field] = declaredSizeOf(subject.checkpoint, field).value_or(DeclaredSize{});
        }
    }

    void check(const Stack& stack)
    {
        std::map<std::string_view, std::vector<std::size_t>> byRole;
        for (const auto& [number, layer] : stack.layers) {
            for (const auto& [role, tensor] : layer) {
                if (m_subject.hasShape(tensor) && !m_subject.explained[tensor]) {
                    byRole[role].push_back(tensor);
                }
            }
        }
        const auto queries = byRole.find("self_attn.q_proj.weight");
        // The heads that a config counts are those of a language model's ordinary attention, which a hybrid has only in
        // some layers.
        const bool isHybrid = kindsOfLayers(stack).size() > 1 && std::ranges::any_of(byRole, [](const auto& entry) {
                                  return contains(entry.first, "conv");
                              });
        m_hasPlainQueries = !isHybrid && !m_subject.tokenEmbeddings().empty() && queries != byRole.end() &&
                            m_subject.shapeOf(queries->second.front()) ==
                                Shape{size(SizeField::Heads) * size(SizeField::HeadSize), size(SizeField::Hidden)};
        for (const auto& [role, tensors] : byRole) {
            checkRole(role, tensors);
        }
    }

    void report()
    {
        for (const auto& [setting, found] : m_found) {
            Finding finding = wrongShapeFinding(m_subject, found.tensors.front(), found.wanted,
                                                fmt::format("where {} calls for", setting));
            finding.keys = m_subject.keysOf(found.tensors);
            if (found.tensors.size() > 1) {
                finding.message += fmt::format(" So it is with {}.", countOf(found.tensors.size() - 1, "more tensor"));
                finding.remedy =
                    "Check that the config is this model's, and that the weights were converted and gathered whole.";
                finding.repair = nullptr;
            }
            m_subject.findings.push_back(std::move(finding));
        }
    }

private:
    std::uint64_t size(SizeField field) const { return m_sizes.at(field).size; }

    /// The shape that the config gives a role, and the setting that decides it.
    std::optional<std::pair<Shape, SizeField>> wantedFor(std::string_view role) const
    {
        const std::uint64_t hidden = size(SizeField::Hidden);
        const std::uint64_t inner = derivesIntermediateSize(m_subject.checkpoint) ? 0 : size(SizeField::Intermediate);
        if (inner > 0 &&
            (role == "mlp.up_proj.weight" || role == "mlp.gate_proj.weight" || role == "intermediate.dense.weight")) {
            return {{{inner, hidden}, SizeField::Intermediate}};
        }
        if (inner > 0 && (role == "mlp.down_proj.weight" || role == "output.dense.weight")) {
            return {{{hidden, inner}, SizeField::Intermediate}};
        }
        if (m_hasPlainQueries && size(SizeField::KeyValueHeads) > 0 && role == "self_attn.k_proj.weight") {
            return {{{size(SizeField::KeyValueHeads) * size(SizeField::HeadSize), hidden}, SizeField::KeyValueHeads}};
        }
        return std::nullopt;
    }

    /// A model may size some layers by another setting, such as the width of its dense ones or of a bottleneck.
    bool isDeclaredElsewhere(const Shape& shape, const Shape& wanted) const
    {
        const std::uint64_t other = shape.size() == 2 ? shape[shape[0] == wanted[0] ? 1 : 0] : 0;
        const bool keepsHidden = std::ranges::find(shape, size(SizeField::Hidden)) != shape.end() &&
                                 std::ranges::count(wanted, size(SizeField::Hidden)) == 1;
        return std::ranges::any_of(m_subject.checkpoint.values, [&](const PlainValue& value) {
            const std::string_view name = lastPart(value.key);
            return (contains(name, "intermediate") || contains(name, "ffn") || contains(name, "mlp") ||
                    (!keepsHidden && name.ends_with("_size"))) &&
                   value.value.unsignedInteger() == other;
        });
    }

    void checkRole(std::string_view role, const std::vector<std::size_t>& tensors)
    {
        const Shape& shape = m_subject.shapeOf(tensors.front());
        if (!std::ranges::all_of(tensors, [&](std::size_t i) { return m_subject.shapeOf(i) == shape; })) {
            // With too few layers for peers to decide, the config can still tell which one is right.
            const auto wanted = wantedFor(role);
            const auto isRight = [&](std::size_t i) { return wanted && m_subject.shapeOf(i) == wanted->first; };
            if (tensors.size() == 2 && std::ranges::any_of(tensors, isRight)) {
                checkRole(role, {tensors[isRight(tensors[0]) ? 1 : 0]});
            }
            return;
        }
        if (const auto wanted = wantedFor(role); wanted && shape != wanted->first) {
            if (isTransposed(shape, wanted->first) || !isDeclaredElsewhere(shape, wanted->first)) {
                note(wanted->second, tensors, wanted->first);
            }
        } else if (shape.size() == 3 && shape[0] < size(SizeField::Experts) && !contains(role, "*") &&
                   !contains(role, "shared") && meaningOf(role).isOfExperts) {
            note(SizeField::Experts, tensors, {size(SizeField::Experts), shape[1], shape[2]});
        }
    }

    void note(SizeField field, const std::vector<std::size_t>& tensors, const Shape& wanted)
    {
        Contradiction& found = m_found[m_sizes.at(field).key];
        found.wanted = found.tensors.empty() ? wanted : found.wanted;
        found.tensors.insert(found.tensors.end(), tensors.begin(), tensors.end());
    }

    Subject& m_subject;
    std::map<SizeField, DeclaredSize> m_sizes;
    bool m_hasPlainQueries = false;
    std::map<std::string, Contradiction> m_found;
};

/// Returns false if the config is plainly that of another model, so that its other sizes mean nothing.
bool hiddenSize(Subject& subject, const DeclaredSize& hidden)
{
    const auto fits = [&](std::size_t i) {
        return !subject.structure.keys[i].empty() &&
               std::ranges::find(subject.shapeOf(i), hidden.size) != subject.shapeOf(i).end();
    };
    const std::vector<std::size_t> tables = subject.tokenEmbeddings();
    if (tables.empty() || !subject.isWhole() ||
        std::ranges::any_of(std::views::iota(std::size_t{0}, subject.structure.keys.size()), fits)) {
        return true;
    }
    subject.findings.push_back(
        {.keys = {subject.keyOf(tables.front())},
         .message = fmt::format("{} is {}, but no weight has that width: {} has shape {}.", hidden.key, hidden.size,
                                subject.keyOf(tables.front()), formatShape(subject.shapeOf(tables.front()))),
         .why = std::string(loaderStops),
         .remedy = "Copy the config that belongs to these weights."});
    return false;
}

void tokenTables(Subject& subject, const DeclaredSize& vocabulary)
{
    std::vector<std::size_t> tables = subject.tokenEmbeddings();
    if (tables.empty()) {
        return;
    }
    const std::size_t main = tables.front();
    std::ranges::copy_if(subject.structure.outside, std::back_inserter(tables), [&](std::size_t i) {
        return subject.hasShape(i) && subject.shapeOf(i).size() == 2 &&
               lastPart(moduleOf(subject.structure.keys[i])) == "lm_head";
    });
    // A second table of quite another size is for something other than these tokens.
    std::erase_if(tables, [&](std::size_t i) {
        const std::uint64_t rows = subject.shapeOf(i)[0];
        return i != main && subject.shapeOf(i) != subject.shapeOf(main) &&
               meaningOf(subject.structure.keys[i]).isEmbedding() &&
               (rows < vocabulary.size * 3 / 4 || rows > vocabulary.size * 5 / 4);
    });
    std::vector<std::size_t> wrong;
    std::vector<std::size_t> right;
    std::ranges::partition_copy(tables, std::back_inserter(right), std::back_inserter(wrong), [&](std::size_t i) {
        return declaresTokenRows(subject.checkpoint, subject.shapeOf(i)[0]);
    });
    if (wrong.empty()) {
        return;
    }
    const Shape& shape = subject.shapeOf(wrong.front());
    const Shape wanted{vocabulary.size, shape[1]};
    const bool isTurned = shape[1] == vocabulary.size;
    Finding finding = wrongShapeFinding(subject, wrong.front(), isTurned ? Shape{shape[1], shape[0]} : wanted,
                                        fmt::format("where {} calls for", vocabulary.key));
    finding.keys = subject.keysOf(wrong);
    finding.peers = subject.peerKeysOf(right);
    if (!isTurned && right.empty() &&
        std::ranges::all_of(wrong, [&](std::size_t i) { return subject.shapeOf(i)[0] == shape[0]; })) {
        finding.remedy = fmt::format("If the table was resized on purpose, set vocab_size to {}.", shape[0]);
        finding.repair = offer(repairs::SetConfig{vocabulary.key, std::to_string(shape[0])});
    }
    subject.findings.push_back(std::move(finding));
}

} // namespace

void shapesAgainstConfig(Subject& subject)
{
    const auto hidden = declaredSizeOf(subject.checkpoint, SizeField::Hidden);
    if (declaresAdapter(subject.checkpoint) || !declaresModel(subject.checkpoint) ||
        (hidden && !hiddenSize(subject, *hidden))) {
        return;
    }
    if (hidden) {
        ConfigShapes shapes(subject);
        const Stack* main = nullptr;
        std::size_t candidates = 0;
        for (const Stack& stack : subject.structure.stacks) {
            if (stack.isDeclared && !isOfAnotherModality(stack.prefix)) {
                main = &stack;
                ++candidates;
            }
        }
        // With several stacks, we cannot tell which one the sizes are for.
        if (candidates == 1) {
            shapes.check(*main);
            shapes.report();
        }
    }
    // A trainer pads its own tables, and only from_pretrained goes by the config.
    const auto vocabulary = declaredSizeOf(subject.checkpoint, SizeField::Vocabulary);
    if (vocabulary && subject.checkpoint.abilities.isModelFolder) {
        tokenTables(subject, *vocabulary);
    }
}

} // namespace wscope::checks
