#include "core/base/text.h"
#include "core/edit/edits.h"
#include "core/edit/operations.h"
#include "core/export/plan/stage.h"
#include "core/formats/opening/bounded_json.h"
#include "core/formats/side_files/components.h"
#include "core/formats/side_files/other_files.h"
#include "core/formats/side_files/side_files.h"
#include "core/layouts/conversion.h"
#include "core/quantization/declaration.h"
#include "core/quantization/recognition.h"
#include <fmt/ranges.h>

namespace wscope {
namespace {

/// Opening only warns of a broken config, but one that the user names must not be passed over.
void requireSoundConfig(const Checkpoint& checkpoint)
{
    if (const CheckpointFile* config = checkpoint.findFile("config.json"); config != nullptr && config->bytes) {
        readJson(*config->bytes);
    }
}

void replaceSideFiles(Checkpoint& checkpoint, const std::string& location, const Job& job)
{
    std::erase_if(checkpoint.files, [](const CheckpointFile& file) { return file.role == FileRole::Side; });
    std::erase_if(checkpoint.values, [](const PlainValue& value) { return value.origin == ValueOrigin::SideFile; });
    const Folder folder(resolveLocation(location));
    CheckpointBuilder builder(folder.location(), false, job);
    readSideFiles(folder, builder);
    std::ranges::move(builder.checkpoint.files, std::back_inserter(checkpoint.files));
    std::ranges::move(builder.checkpoint.values, std::back_inserter(checkpoint.values));
    if (checkpoint.findFile("config.json") == nullptr) {
        throw Error(ErrorKind::Missing, folder.location(), "there is no config.json in it",
                    "name the folder of the model that was trained");
    }
    requireSoundConfig(checkpoint);
}

Edit editFor(const std::string& assignment, const Checkpoint& checkpoint, Target target)
{
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
        throw Error(ErrorKind::Invalid, "--set", fmt::format("'{}' has no value", assignment), "write KEY=VALUE");
    }
    std::string key = assignment.substr(0, equals);
    const auto sharesRoot = [&](const PlainValue& value) { return isUnder(value.key, key.substr(0, key.find('.'))); };
    if (infoOf(target).hasTextMetadata && std::ranges::none_of(checkpoint.values, sharesRoot) &&
        checkpoint.findTensor(key) == nullptr && !isUnder(key, "__metadata__")) {
        key = joinKey("__metadata__", key);
    }
    return edits::setValue(key, assignment.substr(equals + 1));
}

/// Another folder's config says how to decode only if the weights' own config did not.
void followDeclaration(Checkpoint& checkpoint, bool wasDeclared, StageContext& context)
{
    if (!wasDeclared) {
        attachEncodings(checkpoint);
    }
    if (quantization::isDeclared(checkpoint) && std::ranges::none_of(checkpoint.tensors, &Tensor::isEncoded)) {
        quantization::removeDeclaration(checkpoint);
        context.notes.emplace_back(
            "The config declares a quantization that these weights do not have, so that is left out.");
    }
}

/// The reference's files count as the source's from here on, so that a change to them is noticed.
void openReference(StageContext& context)
{
    Checkpoint source = *context.source;
    context.reference =
        std::make_shared<const Checkpoint>(operations::openOther(source, context.options.like, context.job));
    context.source = std::make_shared<const Checkpoint>(std::move(source));
}

void eraseSideFiles(Checkpoint& checkpoint, std::initializer_list<std::string_view> stems)
{
    for (const std::string_view stem : stems) {
        std::erase_if(checkpoint.files, [&](const CheckpointFile& file) {
            return file.role == FileRole::Side && isUnder(file.name, stem);
        });
        std::erase_if(checkpoint.values, [&](const PlainValue& value) {
            return value.origin == ValueOrigin::SideFile && isUnder(value.key, stem);
        });
    }
}

void takeSideFilesOf(const Checkpoint& reference, Checkpoint& checkpoint)
{
    const auto isSideFile = [](const CheckpointFile& file) { return file.role == FileRole::Side; };
    const auto isSideValue = [](const PlainValue& value) { return value.origin == ValueOrigin::SideFile; };
    if (std::ranges::any_of(reference.files, isSideFile)) {
        std::erase_if(checkpoint.files, isSideFile);
        std::erase_if(checkpoint.values, isSideValue);
        std::ranges::copy_if(reference.files, std::back_inserter(checkpoint.files), isSideFile);
        std::ranges::copy_if(reference.values, std::back_inserter(checkpoint.values), isSideValue);
    }
}

/// The framework's own config files would mislead a loader, so they go.
void addOwnConfig(Checkpoint& checkpoint, StageContext& context)
{
    const Value config = layouts::ownConfigOf(*context.source);
    eraseSideFiles(checkpoint, {"config", "params", "checklist"});
    checkpoint.files.push_back({"config.json", FileRole::Side, 0, nullptr});
    std::ranges::move(sideValuesOf("config", config), std::back_inserter(checkpoint.values));
    context.notes.emplace_back("The config comes from the checkpoint's own records, which name no tokenizer and no "
                               "token ids. Add those, or take them from a model's folder (--config-from).");
}

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    const ExportOptions& options = context.options;
    takeComponentAsWhole(checkpoint, options.root.substr(0, options.root.find_last_not_of('.') + 1));
    if (!options.like.empty()) {
        openReference(context);
        requireSoundConfig(*context.reference);
        takeSideFilesOf(*context.reference, checkpoint);
    }
    if (!options.sideFilesFrom.empty()) {
        const bool wasDeclared = quantization::isDeclared(checkpoint);
        replaceSideFiles(checkpoint, options.sideFilesFrom, context.job);
        followDeclaration(checkpoint, wasDeclared, context);
    }
    if (infoOf(options.target).takesSideFiles) {
        std::ranges::move(addOtherFiles(checkpoint, options.output, context.job), std::back_inserter(context.leftOut));
    }
    if (options.transformersLayout && checkpoint.findValue("config.model_type") == nullptr) {
        addOwnConfig(checkpoint, context);
    }
    // Unsetting comes first, so that one command can give a value another type.
    for (const std::string& key : options.unset) {
        checkpoint = applyEdit(std::move(checkpoint), edits::unsetValue(key), context.job);
    }
    for (const std::string& assignment : options.set) {
        const Edit edit = editFor(assignment, checkpoint, options.target);
        checkpoint = applyEdit(std::move(checkpoint), edit, context.job);
    }
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    return {fmt::to_string(fmt::join(options.unset, "\n")), fmt::to_string(fmt::join(options.set, "\n"))};
}

} // namespace

Stage stages::config()
{
    return {"config", applyStage, settingsOf};
}

} // namespace wscope
