#include "core/checkpoint/rename_rule.h"
#include "core/edit/renaming.h"
#include "core/export/plan/stage.h"

namespace wscope {
namespace {

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    const std::vector<RenameRule> rules(context.options.renames.begin(), context.options.renames.end());
    const auto renamer = [&](const std::string& key, const Nesting&) { return applyRules(rules, key); };
    if (!rules.empty() && renameKeys(checkpoint, renamer, StateFollows::Yes) == 0) {
        context.notes.emplace_back("The rename rules match no key.");
    }
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions& options)
{
    return options.renames;
}

} // namespace

Stage stages::names()
{
    return {"names", applyStage, settingsOf};
}

} // namespace wscope
