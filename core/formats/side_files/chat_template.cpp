#include "core/formats/side_files/chat_template.h"

#include "core/formats/opening/bounded_json.h"
#include "core/formats/side_files/side_files.h"
#include "core/formats/writing/writing.h"

#include <algorithm>

namespace wscope {
namespace {

constexpr std::string_view key = "chat_template";
constexpr std::string_view ownFile = "chat_template.jinja";
constexpr std::string_view tokenizerConfig = "tokenizer_config.json";
/// Opening should stay quick, over a network too.
constexpr std::uint64_t largestFile = 4 << 20;

/// None if the file holds no template, or several by name.
Value templateIn(std::string_view name, const ByteSourcePtr& file)
{
    if ((name != ownFile && name != tokenizerConfig) || !file || file->size() > largestFile) {
        return {};
    }
    const Value found = name == ownFile ? Value(readString(*file, 0, file->size())) : readJson(*file)[key];
    return found.isText() ? found : Value();
}

Value listedTemplate(const Checkpoint& checkpoint)
{
    const auto found = std::ranges::find_if(checkpoint.values, [](const PlainValue& value) {
        return value.origin == ValueOrigin::SideFile && value.key == key;
    });
    return found != checkpoint.values.end() ? found->value : Value();
}

} // namespace

void listChatTemplate(const CheckpointFile& file, Checkpoint& checkpoint)
{
    // Names come in order, so the file of its own wins, as it does in transformers.
    if (Value found = templateIn(file.name, file.bytes); found.isText() && listedTemplate(checkpoint).isNone()) {
        checkpoint.values.push_back(
            {.key = std::string(key), .value = std::move(found), .origin = ValueOrigin::SideFile});
    }
}

void applyChatTemplate(const Checkpoint& checkpoint, std::vector<FileLayout>& sideFiles)
{
    const Value wanted = listedTemplate(checkpoint);
    for (const std::string_view name : {ownFile, tokenizerConfig}) {
        const auto file = std::ranges::find(sideFiles, name, &FileLayout::name);
        Value stored;
        // One that cannot be read was reported on opening, and is copied as it is.
        failureOf([&] { stored = file != sideFiles.end() ? templateIn(name, file->copyOf) : Value(); });
        if (stored.isNone()) {
            continue;
        }
        if (stored == wanted) {
            return;
        }
        if (name == tokenizerConfig) {
            const Value config = readJson(*file->copyOf);
            *file =
                literalFile(file->name, jsonFileText(wanted.isNone() ? config.without(key) : config.with(key, wanted)));
        } else if (wanted.isNone()) {
            sideFiles.erase(file);
        } else {
            *file = literalFile(file->name, wanted.text());
        }
    }
}

} // namespace wscope
