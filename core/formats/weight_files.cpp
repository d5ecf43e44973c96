#include "core/formats/weight_files.h"

#include "core/base/text.h"
#include "core/formats/bounded_json.h"
#include "core/formats/dcp/dcp.h"
#include "core/formats/huggingface/huggingface.h"
#include "core/formats/offload/offload.h"

namespace wscope {
namespace {

using Families = std::map<std::string, std::string>;

/// What the folder's indexes name. An index cannot claim a file of another kind.
Families indexedFiles(const Folder& folder)
{
    Families files;
    for (const Entry& entry : folder.entries()) {
        if (huggingface::isIndexName(entry.name)) {
            failureOf([&] {
                for (const std::string& shard : huggingface::shardsOf(readJson(*openBytes(folder.path(entry.name))))) {
                    if (contains(shard, ".") && contains(entry.name, shard.substr(shard.rfind('.')) + ".index")) {
                        files[shard] = huggingface::familyOf(entry.name);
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

Families weightFilesIn(const std::string& folder)
{
    const Folder place(folder);
    const Families indexed = indexedFiles(place);
    Families files;
    for (const Entry& entry : place.entries()) {
        if (entry.isFolder) {
            continue;
        }
        if (huggingface::isWeightsName(entry.name) || huggingface::isIndexName(entry.name) ||
            dcp::isOwnName(entry.name) || dcp::isFragmentName(entry.name)) {
            files[entry.name] = huggingface::familyOf(entry.name);
        } else if (const auto found = indexed.find(entry.name); found != indexed.end()) {
            files.insert(*found);
        }
    }
    return files;
}

} // namespace wscope
