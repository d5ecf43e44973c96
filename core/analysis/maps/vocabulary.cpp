#include "core/analysis/maps/vocabulary.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/opening/bounded_json.h"

namespace wscope {
namespace {

using Tokens = std::vector<std::string>;

void place(Tokens& tokens, const Value& id, std::string_view text)
{
    if (const auto position = id.unsignedInteger(); position && *position < limits::tensorCount) {
        tokens.resize(std::max<std::size_t>(tokens.size(), *position + 1));
        tokens[*position] = validUtf8(text);
    }
}

/// Most tokenizers map each text to its id. Unigram lists pairs of a text and a score, and GGUF lists texts.
void addVocabulary(Tokens& tokens, const Value& vocabulary)
{
    for (const auto& [text, id] : vocabulary.fields()) {
        place(tokens, id, text);
    }
    for (std::size_t id = 0; const Value& item : vocabulary.items()) {
        place(tokens, id++, item.items().empty() ? item.text() : item.items().front().text());
    }
}

Tokens readTokenizer(const Checkpoint& checkpoint)
{
    const auto bytesOf = [&](std::string_view name) {
        const CheckpointFile* file = checkpoint.findFile(name);
        return file != nullptr ? file->bytes : nullptr;
    };
    Tokens tokens;
    if (const ByteSourcePtr file = bytesOf("tokenizer.json")) {
        const Value tokenizer = readJson(*file);
        addVocabulary(tokens, tokenizer["model"]["vocab"]);
        for (const Value& added : tokenizer["added_tokens"].items()) {
            place(tokens, added["id"], added["content"].text());
        }
        return tokens;
    }
    if (const ByteSourcePtr file = bytesOf("vocab.txt"); file && file->size() <= limits::headerBytes / 10) {
        const std::string lines = readString(*file, 0, file->size());
        for (std::size_t id = 0; const std::string_view line : split(lines, '\n')) {
            place(tokens, id++, trim(line));
        }
    }
    for (const std::string_view name : {"vocab.json", "added_tokens.json"}) {
        if (const ByteSourcePtr file = bytesOf(name)) {
            addVocabulary(tokens, readJson(*file));
        }
    }
    return tokens;
}

} // namespace

std::vector<std::string> vocabularyOf(const Checkpoint& checkpoint)
{
    if (const PlainValue* listed = checkpoint.findValue("tokenizer.ggml.tokens")) {
        Tokens tokens;
        addVocabulary(tokens, listed->value);
        return tokens;
    }
    try {
        return readTokenizer(checkpoint);
    } catch (const Error&) {
        // The rows still have their numbers.
        Job::current().throwIfStopped();
        return {};
    }
}

} // namespace wscope
