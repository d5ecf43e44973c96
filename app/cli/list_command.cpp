#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/analysis/statistics/digests.h"
#include "core/analysis/statistics/overview.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/checkpoint/encoding.h"
#include <fmt/format.h>

namespace wscope::cli {
namespace {

using Digests = std::vector<std::optional<std::string>>;

void printLeaves(JsonOutput& json, const std::string& key, const Value& value)
{
    for (std::size_t i = 0; i < value.items().size(); ++i) {
        printLeaves(json, joinKey(key, std::to_string(i)), value.items()[i]);
    }
    for (const auto& [name, field] : value.fields()) {
        printLeaves(json, joinKey(key, name), field);
    }
    if (!value.isSequence() && !value.isDict()) {
        json.member(key, value);
    }
}

Value encodingValue(const Tensor& weight)
{
    const Encoding& encoding = *weight.encoding;
    const std::string prefix = weight.key.substr(0, weight.key.size() - encoding.storedName.size());
    Value::Items companions;
    for (const Encoding::Companion& companion : encoding.companions) {
        companions.emplace_back(prefix + companion.name);
    }
    const bool isDecoded = encoding.state == Encoding::State::Decoded;
    return Value::dict({{"scheme", encoding.scheme},
                        {"key", logicalKeyOf(weight)},
                        {"shape", isDecoded ? listValue(weight.values->shape()) : Value()},
                        {"companions", Value::list(std::move(companions))},
                        {"description", encoding.summary},
                        {"bits_per_weight", isDecoded ? Value(encoding.bitsPerWeight()) : Value()},
                        {"fault", isDecoded ? Value() : Value(encoding.fault)}});
}

std::string remarkOn(const Tensor& weight)
{
    const Encoding& encoding = *weight.encoding;
    if (encoding.state != Encoding::State::Decoded) {
        return "not decoded: " + encoding.fault;
    }
    return fmt::format("{}; {}, {:.2f} bits a weight", encoding.summary, formatShape(weight.values->shape()),
                       encoding.bitsPerWeight());
}

/// This writes JSON directly, because building a Value for each row would take most of the time.
void appendRow(std::string& row, const Tensor& tensor, const std::optional<std::string>* digest)
{
    row += "{\"key\": ";
    appendJsonText(row, tensor.key);
    row.append(R"(, "dtype": ")").append(nameOf(tensor.dtype())).append(R"(", "shape": [)");
    for (const std::uint64_t size : tensor.shape()) {
        row.append(row.back() == '[' ? "" : ", ").append(std::to_string(size));
    }
    row.append("], \"bytes\": ").append(std::to_string(tensor.bytes())).append(", \"sha256\": ");
    row += digest != nullptr && *digest ? '"' + **digest + '"' : "null";
    if (const Error* problem = tensor.stored->problem()) {
        row += ", \"unreadable\": ";
        appendJsonText(row, problem->what());
    }
    if (tensor.isEncoded()) {
        row += ", \"encoding\": ";
        appendJson(row, encodingValue(tensor));
    }
    row += '}';
}

void printJson(const Checkpoint& checkpoint, const Digests& digests, Terminal& terminal)
{
    JsonOutput json(terminal);
    json.field("format", checkpoint.format);
    json.beginList("tensors");
    std::string row;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        // Keys and sources lie scattered over the heap, so reaching them is slow.
        const Tensor& ahead = checkpoint.tensors[std::min(i + 8, checkpoint.tensors.size() - 1)];
        __builtin_prefetch(ahead.key.data());
        __builtin_prefetch(ahead.stored.get());
        row.clear();
        appendRow(row, checkpoint.tensors[i], digests.empty() ? nullptr : &digests[i]);
        json.rawItem(row);
    }
    json.beginObject("values");
    for (const PlainValue& value : checkpoint.values) {
        printLeaves(json, value.key, value.value);
    }
    json.field("pickle_globals", listValue(checkpoint.pickleGlobals));
    json.finish();
}

void printTables(const Checkpoint& checkpoint, const Digests& digests, Terminal& terminal)
{
    Table tensors({"KEY", "DTYPE", "SHAPE", ">SIZE", digests.empty() ? "" : "SHA-256"});
    for (const std::size_t i : naturalOrder(checkpoint)) {
        const Tensor& tensor = checkpoint.tensors[i];
        const Error* problem = tensor.stored->problem();
        std::string last;
        if (problem != nullptr) {
            last = "unreadable: " + problem->cause();
        } else if (!digests.empty()) {
            last = digests[i].value_or("unreadable");
        } else if (tensor.isEncoded()) {
            last = remarkOn(tensor);
        }
        tensors.add({tensor.key, std::string(nameOf(tensor.dtype())), formatShape(tensor.shape()),
                     formatBytes(tensor.bytes()), last});
    }
    Table values({"VALUE", ""});
    for (const PlainValue& value : checkpoint.values) {
        values.add({value.key, value.value.display(80)});
    }
    for (const Table* table : {&values, &tensors}) {
        terminal.print(table->isEmpty() ? "" : table->text() + "\n");
    }
    terminal.printLine(overviewOf(checkpoint, linkParameters(checkpoint)).headline);
}

} // namespace

Exit runList(const Arguments& arguments, Terminal& terminal)
{
    // Never freed: taking a hundred thousand tensors apart would only delay the exit.
    static const Checkpoint& checkpoint = *new Checkpoint(openSelection(arguments, terminal));
    const Digests digests = arguments.sha256 ? digestsOf(checkpoint, arguments.partial, terminal.job()) : Digests();
    (arguments.json ? printJson : printTables)(checkpoint, digests, terminal);
    return Exit::Fine;
}

} // namespace wscope::cli
