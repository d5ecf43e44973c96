#include "ui/window/edit_menu.h"

#include "ui/checkpoint/checkpoint_page.h"
#include "ui/checkpoint/editing/key_edits.h"
#include "ui/checkpoint/editing/tensor_edits.h"
#include "ui/checkpoint/editing/value_edits.h"
#include "ui/document/document.h"
#include "ui/keys/key_browser.h"
#include "ui/window/commands.h"

#include <QMenu>

namespace wscope::ui {
namespace {

struct Entry {
    const char* text;
    void (*run)(const EditTarget&);
    bool (*applies)(const Scope&);
    QKeySequence shortcut;
};

bool always(const Scope&)
{
    return true;
}

bool isPart(const Scope& scope)
{
    return !scope.isWhole() || scope.isFiltered();
}

bool isOneKey(const Scope& scope)
{
    return !scope.isWhole() && scope.nodes.size() == 1 &&
           (scope.group() || (*scope.tree)[scope.nodes.front()].kind == KeyTree::Kind::Leaf);
}

template <std::size_t Axes>
bool isTensorOf(const Scope& scope)
{
    return scope.tensor() && scope.snapshot->tensor(*scope.tensor()).shape().size() >= Axes;
}

void addEntries(QMenu* menu, Commands& commands, std::initializer_list<Entry> entries)
{
    for (const Entry& entry : entries) {
        commands.add<CheckpointPage>(
            menu, entry.text, entry.shortcut,
            [run = entry.run](CheckpointPage& page) { run({&page, *page.document(), page.browser().scope()}); },
            [applies = entry.applies](CheckpointPage& page) {
                const Scope scope = page.browser().scope();
                // A filter that leaves nothing gives no keys, which must not be taken for all of them.
                return scope.tree && (!scope.isFiltered() || scope.tree->size() > 1) && applies(scope);
            });
    }
}

} // namespace

QList<QAction*> addEditActions(QMenu* menu, Commands& commands)
{
    const qsizetype before = menu->actions().size();
    commands.add<CheckpointPage>(
        menu, "Re&name", Qt::Key_F2, [](CheckpointPage& page) { page.browser().renameInPlace(); },
        [](CheckpointPage& page) { return page.browser().scope().tree && isOneKey(page.browser().scope()); });
    addEntries(menu, commands,
               {{"&Delete", [](const EditTarget& to) { to.document.apply({edits::remove(to.keys())}); }, isPart,
                 Qt::Key_Delete},
                {"Keep &Only the Selection",
                 [](const EditTarget& to) { to.document.apply({edits::keepOnly(to.keys())}); }, isPart}});
    addEntries(
        menu->addMenu("&Keys"), commands,
        {{"Rename by &Pattern…", askToRenameByPattern, always, QKeySequence("Ctrl+H")},
         {"Strip or Add a Pre&fix…", askToChangePrefix, always},
         {"Strip &Wrapper Prefixes", [](const EditTarget& to) { to.document.apply({edits::stripWrappers()}); }, always},
         {"&Move…", askToMove, isOneKey}});
    addEntries(
        menu->addMenu("&Tensors"), commands,
        {{"Change &Dtype…", askToCast, always},
         {"&Transpose…", askToTranspose, isTensorOf<2>},
         {"&Reshape…", askToReshape, isTensorOf<0>},
         {"&Slice…", askToSlice, isTensorOf<1>},
         {"&Pad…", askToPad, isTensorOf<1>},
         {"T&ie…", askToTie, isTensorOf<0>},
         {"&Untie", [](const EditTarget& to) { to.document.apply({edits::untie(to.tensor().key)}); }, isTensorOf<0>},
         {"&Add or Replace from a File…", askToImport, always},
         {"&Blend with a Checkpoint…", askToBlend, always},
         {"Merge a &LoRA Adapter…", askToMergeLora, always}});
    addEntries(
        menu->addMenu("&Values"), commands,
        {{"&Fill…", askToFill, isTensorOf<0>},
         {"&Scale…", askToScale, always},
         {"&Clamp…", askToClamp, always},
         {"Replace &NaN and Inf…", askToReplaceNotFinite, always},
         {"Add &Metadata…", [](const EditTarget& to) { askToSetValue(to.parent, to.document, nullptr); }, always}});
    return menu->actions().mid(before);
}

} // namespace wscope::ui
