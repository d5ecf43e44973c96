#include "core/base/json.h"
#include "core/checkpoint/nested_value.h"
#include "core/formats/side_files/chat_template.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/writing/writing.h"

#include <algorithm>

namespace wscope {
namespace {

bool isUnchanged(std::string_view stem, const CheckpointFile* file, const std::vector<PlainValue>& values)
{
    const auto same = [](const PlainValue& a, const PlainValue& b) { return a.key == b.key && a.value == b.value; };
    return values.empty() || (file != nullptr && file->bytes &&
                              std::ranges::equal(values, sideValuesOf(stem, readJson(*file->bytes)), same));
}

} // namespace

std::string jsonFileText(const Value& content)
{
    const std::string text = toJson(content, JsonStyle::Python);
    return text.ends_with('\n') ? text : text + '\n';
}

std::vector<FileLayout> layOutSideFiles(const Checkpoint& checkpoint)
{
    std::vector<FileLayout> files;
    for (const std::string_view stem : valueFileStems) {
        std::vector<PlainValue> values;
        std::ranges::copy_if(checkpoint.values, std::back_inserter(values), [&](const PlainValue& value) {
            return value.origin == ValueOrigin::SideFile && isUnder(value.key, stem);
        });
        // We write weights under the names that loaders look for, so a config must not send them to the source's.
        const auto namesWeights = [](const PlainValue& value) { return value.key == "config.transformers_weights"; };
        if (std::erase_if(values, namesWeights) > 0 && values.empty()) {
            values = sideValuesOf(stem, Value::dict({}));
        }
        const std::string name = std::string(stem) + ".json";
        if (!isUnchanged(stem, checkpoint.findFile(name), values)) {
            files.push_back(literalFile(name, jsonFileText(nestedValueOf(stem, values))));
        }
    }
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.role == FileRole::Side && file.bytes &&
            std::ranges::find(files, file.name, &FileLayout::name) == files.end()) {
            files.push_back({.name = file.name, .size = file.size, .copyOf = file.bytes});
        }
    }
    applyChatTemplate(checkpoint, files);
    return files;
}

} // namespace wscope
