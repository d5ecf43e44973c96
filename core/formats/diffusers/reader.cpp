#include "core/formats/diffusers/diffusers.h"
#include "core/formats/huggingface/huggingface.h"

namespace wscope::diffusers {
namespace {

bool recognises(const Folder& folder, const std::string& chosen)
{
    return (chosen.empty() || chosen == indexName) && folder.hasFile(indexName);
}

/// The index lists a component as its library and its class, and one that is absent as two nulls.
bool isListed(const Value& entry)
{
    return entry.items().size() >= 2 && entry.items()[1].isText();
}

void read(const Folder& folder, const std::string&, CheckpointBuilder& builder)
{
    const Value index = readJson(*builder.openFile(folder.path(indexName), FileRole::Side));
    for (const auto& [name, entry] : index.fields()) {
        if (isListed(entry) && !folder.hasFolder(name)) {
            builder.addDamage({ErrorKind::Missing, folder.pathOfUntrusted(name, folder.path(indexName)),
                               "model_index.json lists this component, but there is no such folder",
                               "download it again"});
        }
    }
    for (const Entry& entry : folder.entries()) {
        const Folder component = folder.child(entry.name);
        if (!entry.isFolder || (!isListed(index[entry.name]) && !index.fields().empty())) {
            continue;
        }
        if (!huggingface::recognises(component, {})) {
            if (component.hasFile("config.json")) {
                builder.addDamage({ErrorKind::Missing, component.location(),
                                   "the folder has a config.json but no weights", "download it again"});
            }
            continue;
        }
        CheckpointBuilder part = builder.part();
        part.attempt([&] { huggingface::read(component, {}, part); });
        for (CheckpointFile& file : part.checkpoint.files) {
            file.name = file.name.starts_with(entry.name + "/") ? file.name : entry.name + "/" + file.name;
        }
        builder.absorb(std::move(part), entry.name);
    }
    builder.describe("Diffusers pipeline");
}

} // namespace

Format descriptor()
{
    return {.name = "diffusers",
            .abilities = {.sortsKeys = true},
            .folderReader = readerOfFolders<recognises, read>(),
            .nearestTarget = Target::SafetensorsFolder};
}

} // namespace wscope::diffusers
