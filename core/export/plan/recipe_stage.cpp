#include "core/edit/recipe.h"
#include "core/export/plan/stage.h"

namespace wscope {
namespace {

Checkpoint applyStage(Checkpoint checkpoint, StageContext& context)
{
    if (!context.options.recipe.empty()) {
        checkpoint = applyRecipe(std::move(checkpoint), loadRecipe(context.options.recipe), context.job);
        context.source = std::make_shared<const Checkpoint>(checkpoint);
    }
    return checkpoint;
}

std::vector<std::string> settingsOf(const ExportOptions&)
{
    return {}; // The source's stamp covers its edits, and the files that they draw on.
}

} // namespace

Stage stages::recipe()
{
    return {"recipe", applyStage, settingsOf};
}

} // namespace wscope
