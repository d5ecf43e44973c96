#include "core/analysis/audit/checks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/opening/bounded_json.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <fmt/format.h>

namespace wscope::checks {
namespace {

struct Vocabulary {
    std::string source;
    std::map<std::uint64_t, std::string> beyond; // the tokens with no row, by id
};

/// Published tokenizers list such tokens for a task or a modality that the model at hand does not have.
bool isPlaceholder(std::string_view token)
{
    const std::string lower = toLower(token);
    return (token.starts_with('<') || token.starts_with('[')) &&
           std::ranges::any_of(split("mask image audio video", ' '),
                               [&](std::string_view word) { return contains(lower, word); });
}

void addToken(Vocabulary& vocabulary, std::uint64_t rows, const Value& id, const std::string& token)
{
    if (id.unsignedInteger().value_or(0) >= rows && !isPlaceholder(token)) {
        vocabulary.beyond.emplace(id.unsignedInteger().value_or(0), token);
    }
}

Value jsonOf(const Checkpoint& checkpoint, std::string_view name)
{
    const CheckpointFile* file = checkpoint.findFile(name);
    Value content;
    if (file != nullptr && file->bytes) {
        failureOf([&] { content = readJson(*file->bytes); });
    }
    return content;
}

std::optional<Vocabulary> fromHeader(const Checkpoint& checkpoint, std::uint64_t rows)
{
    const PlainValue* tokens = checkpoint.findValue("tokenizer.ggml.tokens");
    if (tokens == nullptr) {
        return std::nullopt;
    }
    Vocabulary vocabulary{.source = tokens->key};
    for (std::uint64_t id = rows; id < tokens->value.items().size(); ++id) {
        vocabulary.beyond.emplace(id, tokens->value.items()[id].text());
    }
    return vocabulary;
}

std::optional<Vocabulary> fromFiles(const Checkpoint& checkpoint, std::uint64_t rows)
{
    Vocabulary vocabulary{.source = "The tokenizer"};
    const Value whole = jsonOf(checkpoint, "tokenizer.json");
    const Value table = whole.isDict() ? whole["model"]["vocab"] : jsonOf(checkpoint, "vocab.json");
    for (const auto& [token, id] : table.fields()) {
        addToken(vocabulary, rows, id, token);
    }
    // A Unigram model lists pairs of a token and its score.
    for (std::uint64_t id = rows; id < table.items().size(); ++id) {
        const std::span<const Value> pair = table.items()[id].items();
        addToken(vocabulary, rows, id, pair.empty() ? "" : pair.front().text());
    }
    for (const Value& added : whole["added_tokens"].items()) {
        addToken(vocabulary, rows, added["id"], added["content"].text());
    }
    const Value added = jsonOf(checkpoint, "added_tokens.json");
    for (const auto& [token, id] : added.fields()) {
        addToken(vocabulary, rows, id, token);
    }
    const Value settings = jsonOf(checkpoint, "tokenizer_config.json");
    for (const auto& [id, token] : settings["added_tokens_decoder"].fields()) {
        addToken(vocabulary, rows, parseInteger(id).value_or(0), token["content"].text());
    }
    return table.isNone() && vocabulary.beyond.empty() ? std::nullopt : std::optional(vocabulary);
}

} // namespace

void vocabularyMismatch(Subject& subject)
{
    const std::vector<std::size_t> tables = subject.tokenEmbeddings();
    if (tables.empty() || subject.hasFound("rank-piece")) {
        return;
    }
    const std::size_t table = std::ranges::max(tables, {}, [&](std::size_t i) { return subject.shapeOf(i)[0]; });
    const std::uint64_t rows = subject.shapeOf(table)[0];
    if (subject.explained[table] || rows == 0) {
        return;
    }
    std::optional<Vocabulary> vocabulary = fromHeader(subject.checkpoint, rows);
    if (!vocabulary && subject.depth == Needs::Reading) {
        vocabulary = fromFiles(subject.checkpoint, rows);
    }
    if (!vocabulary) {
        subject.notChecked.emplace_back("the tokenizer");
    } else if (!vocabulary->beyond.empty()) {
        const auto& [id, token] = *vocabulary->beyond.begin();
        subject.findings.push_back(
            {.keys = {subject.keyOf(table)},
             .message = fmt::format("{} has {} beyond the {} of {}, the first being {} with id {}.", vocabulary->source,
                                    countOf(vocabulary->beyond.size(), "token"), countOf(rows, "row"),
                                    subject.keyOf(table), inQuotes(token), id),
             .why = "llama.cpp refuses such a model, and PyTorch fails on the first text that has one of these tokens.",
             .remedy = "Resize the embedding and the head and train the new rows, or use the tokenizer that the model "
                       "was trained with."});
    }
}

} // namespace wscope::checks
