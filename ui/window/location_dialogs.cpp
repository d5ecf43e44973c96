#include "ui/window/location_dialogs.h"

#include "ui/checkpoint/checkpoint_page.h"

#include "ui/widgets/form_dialog.h"
#include "ui/widgets/location_box.h"
#include "ui/window/workspace.h"

#include <QtWidgets>

namespace wscope::ui {
namespace {

/// An open checkpoint is compared as it stands, with its edits.
Side sideFor(const Workspace& workspace, const std::string& location)
{
    for (const Page* page : workspace.pages()) {
        const auto* open = qobject_cast<const CheckpointPage*>(page);
        if (open != nullptr && open->location() == location) {
            return open->asSide();
        }
    }
    return {.location = location};
}

} // namespace

void askToOpenLocation(Workspace& workspace)
{
    auto* dialog = new FormDialog(&workspace, "Open URL or path", "Open");
    LocationBox* box = dialog->addLocation("Location");
    box->setPlaceholderText("hf://org/model");

    dialog->addNote(
        "Takes hf://org/model[@revision], a link to a model's page, https://, s3://, ssh://, or a path. Opening "
        "fetches only headers; a tensor is fetched when you look at it.");
    dialog->run([dialog, box, &workspace] {
        workspace.open(locationIn(box));
        dialog->finish();
    });
}

void askToCompare(Workspace& workspace)
{
    auto* dialog = new FormDialog(&workspace, "Compare two checkpoints", "Compare");
    LocationBox* left = dialog->addLocation("Left");
    LocationBox* right = dialog->addLocation("Right");
    for (const Page* page : workspace.pages()) {
        if (page->document() != nullptr) {
            (page == workspace.currentPage() ? left : right)->setLocation(page->location());
        }
    }

    dialog->addNote("They may differ in format, sharding and dtype. Changes are measured from the left to the right.");
    dialog->run([dialog, left, right, &workspace] {
        workspace.compare(sideFor(workspace, locationIn(left)), sideFor(workspace, locationIn(right)));
        dialog->finish();
    });
    (left->text().isEmpty() ? left : right)->setFocus();
}

} // namespace wscope::ui
