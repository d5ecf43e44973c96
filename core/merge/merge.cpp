#include "core/merge/merge.h"

#include "core/base/digest.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/conventions/key_meaning.h"
#include "core/edit/casting.h"
#include "core/edit/operations.h"
#include "core/merge/merged_source.h"
#include "core/merge/partners.h"
#include "core/quantization/widening.h"
#include "core/training/model_config.h"

#include <cmath>
#include <fmt/format.h>
#include <map>
#include <numeric>

namespace wscope {
namespace {

using operations::refuse;

constexpr auto methodNames = std::to_array<std::string_view>({"mean", "slerp", "task", "ties"});

bool needsBase(MergeMethod method)
{
    return method == MergeMethod::Task || method == MergeMethod::Ties;
}

std::vector<double> weightsOf(const MergeOptions& options)
{
    return options.weights.empty() ? std::vector<double>(options.models.size(), 1) : options.weights;
}

/// `inputs` are the models' values in their order, after the base's if there is one.
std::shared_ptr<const Arithmetic> arithmeticOf(const MergeOptions& options, std::vector<SourcePtr> inputs)
{
    std::vector<double> weights = weightsOf(options);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    switch (options.method) {
    case MergeMethod::Slerp:
        return slerpOf(std::move(inputs), weights.back() / total);
    case MergeMethod::Task:
        weights.insert(weights.begin(), 1 - total);
        return sumOf(std::move(inputs), std::move(weights), 1);
    case MergeMethod::Ties:
        return tiesOf(std::move(inputs), std::move(weights), options.density, options.normalizes);
    case MergeMethod::Mean:
        break;
    }
    return sumOf(std::move(inputs), std::move(weights), total);
}

std::string digestOf(const MergeOptions& options)
{
    return Sha256()
        .addField(fmt::format("{} {} {} {}", nameOf(options.method), fmt::join(options.weights, ","), options.density,
                              options.normalizes))
        .finish();
}

} // namespace

std::string_view nameOf(MergeMethod method)
{
    return methodNames[static_cast<std::size_t>(method)];
}

MergeMethod mergeMethodNamed(std::string_view name)
{
    const auto* found = std::ranges::find(methodNames, toLower(name));
    if (found == methodNames.end()) {
        refuse(fmt::format("there is no method '{}'", name), "say mean, slerp, task or ties");
    }
    return static_cast<MergeMethod>(found - methodNames.begin());
}

std::vector<double> parseWeights(std::string_view text)
{
    const std::string spaced = replaceAll(text, ",", " ");
    std::vector<double> weights;
    for (const std::string_view word : split(spaced, ' ')) {
        if (!word.empty() && !std::isfinite(weights.emplace_back(parseNumber(word).value_or(NAN)))) {
            refuse(fmt::format("'{}' is not a weight", word), "write a number for each model, as in 0.7,0.3");
        }
    }
    return weights;
}

void checkMergeOptions(const MergeOptions& options)
{
    const std::string_view method = nameOf(options.method);
    const std::vector<double> weights = weightsOf(options);
    const std::size_t fewest = needsBase(options.method) ? 1 : 2;
    if (options.method == MergeMethod::Slerp && options.models.size() != 2) {
        refuse(fmt::format("slerp takes two models, and not {}", options.models.size()));
    }
    if (options.models.size() < fewest) {
        refuse(fmt::format("{} takes at least {}", method, countOf(fewest, "model")));
    }
    if (weights.size() != options.models.size()) {
        refuse(
            fmt::format("{} do not fit {}", countOf(weights.size(), "weight"), countOf(options.models.size(), "model")),
            "give one for each, with a point for decimals");
    }
    if (needsBase(options.method) == options.base.empty()) {
        refuse(fmt::format("{} takes {} base model", method, options.base.empty() ? "a" : "no"),
               options.base.empty() ? "name the model that these were tuned from (--base)" : "choose task or ties");
    }
    if (!needsBase(options.method) && !std::isnormal(static_cast<float>(std::reduce(weights.begin(), weights.end())))) {
        refuse(fmt::format("{} divides the weights by their sum, which is zero or out of range", method));
    }
    if (options.method != MergeMethod::Ties && (options.density != 1 || !options.normalizes)) {
        refuse("only ties takes a density, or goes without normalizing");
    }
    if (!std::isfinite(options.density) || options.density <= 0 || options.density > 1) {
        refuse("the density must be above 0, and at most 1");
    }
}

Checkpoint mergeCheckpoints(const MergeOptions& options, const Selection& selection,
                            const std::function<Checkpoint(const std::string&)>& open, const Job& job)
{
    checkMergeOptions(options);
    Checkpoint merged = open(options.models.back());
    std::vector<std::string> others(options.models.begin(), options.models.end() - 1);
    others.insert(others.begin(), needsBase(options.method) ? 1 : 0, options.base);
    std::vector<std::vector<SourcePtr>> partners;
    for (const std::string& location : others) {
        Checkpoint other = open(location);
        operations::drawOn(merged, other);
        partners.push_back(partnersOf(merged, std::move(other), selection, job));
    }
    const std::vector<bool> spared = sparedFromCasts(merged);
    const DType decoded = computingDTypeOf(merged);
    std::map<std::vector<SourcePtr>, SourcePtr> made; // Tensors that are tied in every model stay tied.
    bool anyDecoded = false;
    for (std::size_t i = 0; i < merged.tensors.size(); ++i) {
        Tensor& tensor = merged.tensors[i];
        if (partners.front()[i] && infoOf(tensor.dtype()).kind == DTypeKind::Complex &&
            !isBuffer(tensor.key, tensor.shape().size())) {
            operations::requirePlain(tensor);
        }
        if (spared[i] || !partners.front()[i] || isMask(tensor.key, tensor.shape().size())) {
            continue;
        }
        std::vector<SourcePtr> inputs;
        std::ranges::transform(partners, std::back_inserter(inputs), [&](const auto& model) { return model[i]; });
        inputs.push_back(tensor.values);
        const bool isPlainTensor = tensor.stored == tensor.values;
        SourcePtr& result = made[inputs];
        if (!result) {
            result = mergedSource(isPlainTensor ? tensor.dtype() : decoded, arithmeticOf(options, inputs), tensor.key);
        }
        if (tensor.isEncoded()) {
            replaceWithDecoded(tensor, result);
        } else {
            tensor = makeTensor(tensor.key, result, tensor.nesting);
        }
        anyDecoded = anyDecoded || !isPlainTensor;
    }
    if (made.empty()) {
        refuse("there is no floating-point weight to merge", "list the keys, and check --keys and --drop");
    }
    if (anyDecoded) {
        removeSpentCompanions(merged);
        declareMainDType(merged);
    }
    merged.replicas.clear();
    merged.editDigest = digestOf(options);
    return merged;
}

std::vector<std::string> mergeArguments(const MergeOptions& options, std::span<const std::string> convertWords)
{
    std::vector<std::string> words{"merge"};
    for (const std::string& model : options.models) {
        words.push_back(model.starts_with('-') ? "./" + model : model);
    }
    words.insert(words.end(), {"--out", convertWords[2], "--method", std::string(nameOf(options.method))});
    if (!options.weights.empty()) {
        words.push_back(fmt::format("--weights={}", fmt::join(options.weights, ",")));
    }
    if (!options.base.empty()) {
        words.push_back("--base=" + options.base);
    }
    if (options.density != 1) {
        words.push_back(fmt::format("--density={}", options.density));
    }
    words.insert(words.end(), options.normalizes ? 0 : 1, "--no-normalize");
    words.insert(words.end(), convertWords.begin() + 3, convertWords.end());
    return words;
}

} // namespace wscope
