#include "core/edit/recipe.h"

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/edit/edits.h"
#include "core/edit/moves.h"
#include "core/formats/opening/bounded_json.h"
#include "core/io/input_errors.h"
#include "core/io/location.h"

#include <fmt/format.h>

namespace wscope {
namespace {

constexpr std::int64_t version = 1;
constexpr std::string_view format = "weightscope-recipe";

} // namespace

std::string recipeToJson(const Recipe& recipe)
{
    Value::Items steps;
    for (const Edit& edit : recipe) {
        Value::Fields fields{{"op", edit.operation}};
        fields.insert(fields.end(), edit.arguments.fields().begin(), edit.arguments.fields().end());
        steps.push_back(Value::dict(std::move(fields)));
    }
    return toJson(Value::dict({{"format", format}, {"version", version}, {"steps", Value::list(std::move(steps))}}),
                  JsonStyle::Python);
}

Recipe parseRecipe(std::string_view json, const std::string& where)
{
    const Value document = parseBoundedJson(json, where);
    const double found = document["version"].number().value_or(0);
    if (document["format"].text() != format || !document["steps"].isSequence() || !(found >= 1)) {
        throw Error(
            ErrorKind::Malformed, where,
            fmt::format(R"(not a recipe: it needs "format": "{}", a "version" number and a list of "steps")", format),
            "save one from the window's Edit menu");
    }
    if (found > version) {
        throw Error(ErrorKind::Unsupported, where,
                    fmt::format("the recipe is of version {}, and this release reads up to {}", found, version),
                    "use a newer Weightscope");
    }
    Recipe recipe;
    for (const Value& step : document["steps"].items()) {
        if (!step["op"].isText()) {
            throw Error(ErrorKind::Malformed, where, fmt::format(R"(step {} has no "op")", recipe.size() + 1),
                        "correct or remove it");
        }
        recipe.push_back({step["op"].text(), step.without("op")});
    }
    return recipe;
}

Recipe loadRecipe(const std::string& location)
{
    const ByteSourcePtr file = openBytes(resolveLocation(location));
    if (file->size() > limits::headerBytes) {
        throw pastLimit(file->name(), "bytes in a recipe", limits::headerBytes);
    }
    return parseRecipe(readString(*file, 0, file->size()), file->name());
}

Checkpoint applyRecipe(Checkpoint checkpoint, const Recipe& recipe, const Job& job)
{
    std::size_t nextBatch = 0;
    for (std::size_t i = 0; i < recipe.size(); ++i) {
        if (i >= nextBatch) {
            job.throwIfStopped();
            const std::size_t moves = independentMoves(std::span(recipe).subspan(i));
            nextBatch = i + moves;
            if (moves > 1 && moveAtOnce(checkpoint, std::span(recipe).subspan(i, moves))) {
                i += moves - 1;
                continue;
            }
        }
        try {
            job.throwIfStopped();
            checkpoint = applyEdit(std::move(checkpoint), recipe[i], job);
        } catch (const Error& error) {
            job.throwIfStopped();
            throw Error(error.kind(), fmt::format("step {} of the recipe ({})", i + 1, describe(recipe[i])),
                        (error.where().empty() ? "" : error.where() + ": ") + error.cause(),
                        error.remedy().empty() ? "change or remove that step" : error.remedy());
        }
    }
    return checkpoint;
}

Recipe recipeOf(std::span<const RenameRule> rules)
{
    Recipe recipe;
    for (const RenameRule& rule : rules) {
        recipe.push_back(edits::renameByRule(rule.text()));
    }
    return recipe;
}

} // namespace wscope
