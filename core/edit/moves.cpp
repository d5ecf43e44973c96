#include "core/edit/moves.h"

#include "core/base/digest.h"
#include "core/base/json.h"
#include "core/edit/renaming.h"
#include "core/io/input_errors.h"
#include "core/quantization/recognition.h"
#include "core/training/parameters.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

namespace wscope {
namespace {

/// The key and each group that it is under, the shortest first.
std::vector<std::string_view> groupsOf(std::string_view key)
{
    std::vector<std::string_view> groups;
    for (std::size_t dot = key.find('.'); dot != std::string_view::npos; dot = key.find('.', dot + 1)) {
        groups.push_back(key.substr(0, dot));
    }
    groups.push_back(key);
    return groups;
}

class Moves {
public:
    explicit Moves(std::span<const Edit> steps)
    {
        for (const Edit& step : steps) {
            m_targets.emplace(step.arguments["from"].text(), step.arguments["to"].text());
        }
    }

    /// Empty if no step moves the key.
    std::string_view sourceOf(std::string_view key) const
    {
        const std::vector<std::string_view> groups = groupsOf(key);
        const auto found =
            std::ranges::find_if(groups, [&](std::string_view group) { return m_targets.contains(group); });
        return found != groups.end() ? *found : std::string_view();
    }

    std::string moved(const std::string& key) const
    {
        const std::string_view source = sourceOf(key);
        return source.empty() ? key : std::string(m_targets.at(source)) + key.substr(source.size());
    }

    /// Optimizer state and scales follow their weights, so a step that names those, or that takes a weight from
    /// under its root, depends on the steps before it.
    bool areAllOfWeights(const Checkpoint& checkpoint) const
    {
        const ParameterLinks links = linkParameters(checkpoint);
        std::unordered_set<std::string_view> used;
        for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
            const Tensor& tensor = checkpoint.tensors[i];
            const std::string_view source = sourceOf(tensor.key);
            if (source.empty()) {
                continue;
            }
            const bool partsAGroup = tensor.encoding && (source == tensor.key || lastPart(source) == "weight");
            const bool leavesRoot = links.parameterOf[i] &&
                                    links.parameters[*links.parameterOf[i]].name != tensor.key &&
                                    groupsOf(source).front() != groupsOf(m_targets.at(source)).front();
            if (links.parts[i] != Part::Weight || partsAGroup || leavesRoot) {
                return false;
            }
            used.insert(source);
        }
        const auto isMoved = [&](const PlainValue& value) { return !sourceOf(value.key).empty(); };
        return used.size() == m_targets.size() && std::ranges::none_of(checkpoint.values, isMoved);
    }

private:
    std::unordered_map<std::string_view, std::string_view> m_targets;
};

} // namespace

std::size_t independentMoves(std::span<const Edit> steps)
{
    std::unordered_set<std::string_view> named;
    std::unordered_set<std::string_view> above;
    const auto claim = [&](std::string_view key) {
        const std::vector<std::string_view> groups = groupsOf(key);
        const bool isFree = !key.empty() && !key.ends_with('.') && !above.contains(key) &&
                            std::ranges::none_of(groups, [&](std::string_view group) { return named.contains(group); });
        named.insert(key);
        above.insert(groups.begin(), groups.end());
        return isFree;
    };
    const auto joins = [&](const Edit& step) {
        return step.operation == "rename" && step.arguments.fields().size() == 2 &&
               claim(step.arguments["from"].text()) && claim(step.arguments["to"].text());
    };
    return static_cast<std::size_t>(std::ranges::find_if_not(steps, joins) - steps.begin());
}

bool moveAtOnce(Checkpoint& checkpoint, std::span<const Edit> moves)
{
    const Moves table(moves);
    const auto renamer = [&](const std::string& key, const Nesting&) { return table.moved(key); };
    // A rename is refused before it changes anything.
    if (!table.areAllOfWeights(checkpoint) || failureOf([&] { renameKeys(checkpoint, renamer, StateFollows::Yes); })) {
        return false;
    }
    attachEncodings(checkpoint);
    for (const Edit& move : moves) {
        checkpoint.editDigest = Sha256().addField(checkpoint.editDigest).addField(toJson(move.arguments)).finish();
    }
    return true;
}

} // namespace wscope
