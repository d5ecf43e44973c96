#include "core/formats/side_files/side_files.h"

#include "core/formats/opening/file_formats.h"
#include "core/formats/side_files/chat_template.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope {
namespace {

/// Opening goes by name, so as to touch few files. An export looks at the rest too; see addOtherFiles.
bool isSideFile(std::string_view name)
{
    static const NamePattern pattern(
        R"((.*_)?config(_.*)?\.json|(trainer_state|special_tokens_map|added_tokens|normalizer|modules|params|quanto_qmap|tekken)\.json)"
        R"(|(tokenizer|vocab|merges|chat_template|spiece|sentencepiece|bpe)[\w.-]*\.(json|txt|model|jinja|codes|v\d+))"
        R"(|[\w.-]+\.(tiktoken|spm)|tiktoken\.model|(modeling|configuration|tokenization|\w*processing|modular)\w*\.py)"
        R"(|(?i:(readme|licen[cs]e|notice|use_policy)[\w-]*(\.md|\.txt)?))");
    return pattern.matches(name);
}

/// Sentence Transformers keeps its pooling and projection in numbered folders, and loads nothing without them.
bool isSideFolder(std::string_view name)
{
    static const NamePattern pattern(R"(\d+_[A-Z]\w*|additional_chat_templates)");
    return pattern.matches(name);
}

bool belongsInSideFolder(std::string_view name)
{
    return isSideFile(name) || name == "model.safetensors" || name == "pytorch_model.bin" || name.ends_with(".jinja");
}

/// A model that brings its own code may import any module beside it.
bool hasOwnCode(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.values, [](const PlainValue& value) {
        return value.origin == ValueOrigin::SideFile && isUnder(value.key, "config.auto_map");
    });
}

void flatten(const std::string& key, const Nesting& nesting, const Value& value, std::vector<PlainValue>& out)
{
    const auto addChild = [&](StepKind kind, std::string_view name, const Value& child) {
        std::string childKey = key;
        Nesting childNesting = nesting;
        appendStep(childKey, childNesting, kind, name);
        flatten(childKey, childNesting, child, out);
    };
    // A Trainer's log has a dict for every logged step, which would drown everything else.
    constexpr std::size_t longestFlattenedList = 256;
    if (!value.fields().empty()) {
        for (const auto& [name, field] : value.fields()) {
            if (value.fields().size() > longestFlattenedList || value.find(name) == &field) {
                addChild(StepKind::TextKey, name, field);
            }
        }
    } else if (value.items().size() <= longestFlattenedList && std::ranges::any_of(value.items(), &Value::isDict)) {
        for (std::size_t i = 0; i < value.items().size(); ++i) {
            addChild(StepKind::ListItem, std::to_string(i), value.items()[i]);
        }
    } else {
        out.push_back({key, compacted(nesting), value, ValueOrigin::SideFile, {}});
    }
}

/// The weights are still of use, so a bad side file is a warning and not damage.
void readSideFile(const Folder& folder, const std::string& name, CheckpointBuilder& builder)
{
    try {
        const ByteSourcePtr file = openBytes(folder.path(name));
        builder.checkpoint.files.push_back({name, FileRole::Side, file->size(), file});
        const std::string_view stem = std::string_view(name).substr(0, name.rfind('.'));
        if (name.ends_with(".json") && std::ranges::find(valueFileStems, stem) != valueFileStems.end()) {
            std::ranges::move(sideValuesOf(stem, readJson(*file)), std::back_inserter(builder.checkpoint.values));
        }
        listChatTemplate(builder.checkpoint.files.back(), builder.checkpoint);
    } catch (const Error& failure) {
        Job::current().throwIfStopped();
        if (failure.kind() == ErrorKind::Io && isRemote(folder.location())) {
            throw;
        }
        builder.addFinding({.check = "unreadable-side-file",
                            .severity = Severity::Warning,
                            .message = fmt::format("{}: {}.", failure.where(), failure.cause()),
                            .why = "A loader that needs this file will fail, though the weights are whole.",
                            .remedy = "Correct the file, or copy it again."});
    }
}

void readSideFolder(const Folder& folder, const std::string& name, CheckpointBuilder& builder)
{
    const Folder inner = folder.child(name);
    for (const Entry& entry : inner.entries()) {
        if (!entry.isFolder && belongsInSideFolder(entry.name)) {
            readSideFile(folder, name + "/" + entry.name, builder);
        }
    }
}

} // namespace

std::vector<PlainValue> sideValuesOf(std::string_view stem, const Value& content)
{
    std::vector<PlainValue> values;
    flatten(std::string(stem), {{StepKind::TextKey, static_cast<std::uint32_t>(stem.size())}}, content, values);
    return values;
}

void readSideFiles(const Folder& folder, CheckpointBuilder& builder)
{
    for (const Entry& entry : folder.entries()) {
        if (!entry.isFolder && isSideFile(entry.name)) {
            readSideFile(folder, entry.name, builder);
        }
    }
    const bool takesCode = hasOwnCode(builder.checkpoint);
    for (const Entry& entry : folder.entries()) {
        if (entry.isFolder && isSideFolder(entry.name)) {
            readSideFolder(folder, entry.name, builder);
        } else if (!entry.isFolder && takesCode && entry.name.ends_with(".py") && !isSideFile(entry.name)) {
            readSideFile(folder, entry.name, builder);
        }
    }
}

void readSideFilesNear(const Folder& folder, CheckpointBuilder& builder)
{
    const Folder parent = folder.parent();
    const bool useParent =
        !folder.hasFile("config.json") && readJsonIfSound(parent.path("config.json"))["model_type"].isText();
    readSideFiles(useParent ? parent : folder, builder);
}

} // namespace wscope
