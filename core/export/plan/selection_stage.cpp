#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/edit/renaming.h"
#include "core/export/plan/inference.h"
#include "core/export/plan/stage.h"
#include <boost/unordered/unordered_flat_set.hpp>
#include <fmt/ranges.h>
#include <set>

namespace wscope {
namespace {

void takeRoot(Checkpoint& checkpoint, StageContext& context)
{
    const std::string& root = context.options.root;
    const std::string prefix = root.ends_with('.') ? root : root + ".";
    context.keepTensors(checkpoint, [&](std::size_t i) { return checkpoint.tensors[i].key.starts_with(prefix); });
    std::erase_if(checkpoint.values, [&](const PlainValue& value) {
        return value.origin == ValueOrigin::State && !value.key.starts_with(prefix);
    });
    const auto withoutRoot = [&](const std::string& key, const Nesting&) { return key.substr(prefix.size()); };
    if (renameKeys(checkpoint, withoutRoot, StateFollows::No) == 0) {
        throw Error(ErrorKind::Invalid, checkpoint.location, fmt::format("nothing is under '{}'", root),
                    "list the keys to find the root");
    }
}

void takeModel(Checkpoint& checkpoint, StageContext& context)
{
    const std::vector<std::optional<std::string>> names = inferenceNames(checkpoint);
    std::set<std::string> otherGroups;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!names[i]) {
            otherGroups.emplace(split(checkpoint.tensors[i].key, '.').front());
        }
    }
    std::unordered_map<std::string, std::string> newKeys;
    context.keepTensors(checkpoint, [&](std::size_t i) {
        return names[i] && newKeys.emplace(checkpoint.tensors[i].key, *names[i]).second;
    });
    if (newKeys.empty()) {
        throw Error(ErrorKind::Invalid, checkpoint.location, "it holds no weights of a model",
                    "open the checkpoint's whole folder, or choose a root");
    }
    dropTrainingValues(checkpoint);
    if (const std::string& key = checkpoint.tensors.front().key; newKeys.at(key) != key) {
        context.notes.push_back(
            fmt::format("The preset shortens keys, as “{}” to “{}”; to choose what goes, give a root instead.", key,
                        newKeys.at(key)));
    }
    renameKeys(checkpoint, [&](const std::string& key, const Nesting&) { return newKeys.at(key); }, StateFollows::No);
    for (Tensor& tensor : checkpoint.tensors) {
        tensor.nesting.clear();
    }
    if (newKeys.size() < names.size()) {
        context.notes.push_back(fmt::format("The preset takes the model's {}, and leaves out {} under {}.",
                                            countOf(newKeys.size(), "tensor"),
                                            countOf(names.size() - newKeys.size(), "tensor"),
                                            listOf(std::vector(otherGroups.begin(), otherGroups.end()), 8)));
    }
    if (checkpoint.findFile("config.json") == nullptr && checkpoint.findFile("adapter_config.json") == nullptr &&
        checkpoint.findFile("model_index.json") == nullptr && infoOf(context.options.target).takesSideFiles) {
        context.notes.emplace_back(
            "There is no config.json beside this checkpoint, and from_pretrained needs one: take "
            "it from the model's folder (--config-from).");
    }
}

/// A damaged checkpoint opens only if the user asks for what is readable. One with tensors of an unknown kind opens
/// without that, so leaving those out needs the same consent.
void leaveOutUnreadable(Checkpoint& checkpoint, StageContext& context)
{
    std::optional<Error> firstProblem;
    context.keepTensors(checkpoint, [&](std::size_t i) {
        const Tensor& tensor = checkpoint.tensors[i];
        const Error* problem = tensor.stored->problem();
        if (problem == nullptr) {
            return true;
        }
        if (problem->kind() == ErrorKind::Unsupported && !context.options.partial) {
            throw Error(ErrorKind::Unsupported, checkpoint.location,
                        fmt::format("'{}' cannot be written, because {}", printable(tensor.key), problem->cause()),
                        "delete it, leave it out by its key (--drop), or write whatever is readable (--partial)");
        }
        firstProblem = firstProblem.value_or(*problem);
        context.leftOut.push_back({tensor.key, problem->cause()});
        return false;
    });
    if (firstProblem && checkpoint.tensors.empty()) {
        throw Error(firstProblem->kind(), firstProblem->where(),
                    firstProblem->cause() + ", so none of the tensors in the index can be written",
                    firstProblem->remedy());
    }
}

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    const ExportOptions& options = context.options;
    requireMatches(checkpoint, options.selection);
    checkpoint = selected(std::move(checkpoint), options.selection, Companions::FollowWeight);
    context.origins = checkpoint.tensors;
    if (!options.root.empty()) {
        takeRoot(checkpoint, context);
    }
    if (options.inference) {
        takeModel(checkpoint, context);
    }
    leaveOutUnreadable(checkpoint, context);
    boost::unordered_flat_set<const TensorSource*> counted;
    for (const Tensor& tensor : checkpoint.tensors) {
        context.selectedBytes += counted.insert(tensor.stored.get()).second ? tensor.bytes() : 0;
    }
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    return {fmt::to_string(fmt::join(options.selection.keys, "\n")),
            fmt::to_string(fmt::join(options.selection.drop, "\n")), options.root,
            options.inference ? "inference" : ""};
}

} // namespace

Stage stages::selection()
{
    return {"selection", applyStage, settingsOf};
}

} // namespace wscope
