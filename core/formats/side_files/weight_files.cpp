#include "core/formats/side_files/weight_files.h"

#include "core/base/text.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/offload/offload.h"
#include "core/formats/opening/bounded_json.h"

#include "core/formats/side_files/training_files.h"
#include <algorithm>

namespace wscope {
namespace {

using ModelNames = std::map<std::string, std::string>;

/// What the folder's indexes name. An index cannot claim a file of another kind.
ModelNames indexedFiles(const Folder& folder)
{
    ModelNames files;
    for (const Entry& entry : folder.entries()) {
        if (huggingface::isIndexName(entry.name)) {
            failureOf([&] {
                for (const std::string& shard : huggingface::shardsOf(readJson(*openBytes(folder.path(entry.name))))) {
                    if (contains(shard, ".") && contains(entry.name, shard.substr(shard.rfind('.')) + ".index")) {
                        files[shard] = modelNameOf(entry.name);
                    }
                }
            });
        }
    }
    const Value offloaded = offload::indexIn(folder);
    for (const auto& [key, entry] : offloaded.fields()) {
        files[std::string(offload::indexName)] = "model";
        if (!entry["safetensors_file"].isText()) {
            files[key + ".dat"] = "model";
        }
    }
    return files;
}

} // namespace

std::string modelNameOf(std::string_view name)
{
    if (!huggingface::isWeightsName(name)) {
        return "model";
    }
    std::string model;
    for (std::string_view part : split(name.substr(name.starts_with("pytorch_") ? 8 : 0), '.')) {
        part = part.substr(0, part.find('-'));
        if (part != "safetensors" && part != "bin" && part != "index" && part != "json") {
            model = joinKey(model, part);
        }
    }
    return model;
}

std::string modelNameOf(const Checkpoint& checkpoint)
{
    const auto first = std::ranges::find_if(checkpoint.files, [](const CheckpointFile& file) {
        return (file.role == FileRole::Data || file.role == FileRole::Index) && huggingface::isWeightsName(file.name);
    });
    return modelNameOf(first != checkpoint.files.end() ? first->name : "");
}

ModelNames weightFilesIn(const std::string& folder)
{
    const Folder place(folder);
    const ModelNames indexed = indexedFiles(place);
    ModelNames files;
    for (const Entry& entry : place.entries()) {
        if (entry.isFolder) {
            continue;
        }
        if (huggingface::isWeightsName(entry.name) || huggingface::isIndexName(entry.name) ||
            dcp::isOwnName(entry.name) || dcp::isFragmentName(entry.name)) {
            files[entry.name] = modelNameOf(entry.name);
        } else if (const auto found = indexed.find(entry.name); found != indexed.end()) {
            files.insert(*found);
        }
    }
    return files;
}

std::vector<const CheckpointFile*> ownFilesOf(const Checkpoint& checkpoint)
{
    std::vector<const CheckpointFile*> files;
    for (const CheckpointFile& file : checkpoint.files) {
        // A file that an edit drew on is listed by its whole path.
        if ((file.role == FileRole::Data || file.role == FileRole::Index) && !file.name.starts_with('/') &&
            !isRemote(file.name)) {
            files.push_back(&file);
        }
    }
    return files;
}

std::vector<const CheckpointFile*> dataFilesOf(const Checkpoint& checkpoint)
{
    std::vector<const CheckpointFile*> files = ownFilesOf(checkpoint);
    const TrainingFiles training(checkpoint);
    std::erase_if(files, [&](const CheckpointFile* file) {
        return file->role != FileRole::Data || (checkpoint.abilities.isModelFolder && training.includes(*file));
    });
    return files;
}

bool isOneFile(const Checkpoint& checkpoint)
{
    return dataFilesOf(checkpoint).size() == 1;
}

std::optional<std::string> weightsHiddenBy(const std::string& path)
{
    return huggingface::weightsHiddenBy(Folder(parentOf(path)), baseName(path));
}

} // namespace wscope
