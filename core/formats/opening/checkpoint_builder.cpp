#include "core/formats/opening/checkpoint_builder.h"

#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/io/location.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <ranges>

namespace wscope {
namespace {

template <typename T>
void moveAll(std::vector<T>& from, std::vector<T>& to)
{
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

/// An empty nesting stands for a single text key. This writes that step out, so that others can be added.
void makeExplicit(const std::string& key, Nesting& nesting)
{
    if (nesting.empty()) {
        nesting.push_back({StepKind::TextKey, static_cast<std::uint32_t>(key.size())});
    }
}

void nestUnder(std::string_view prefix, std::string& key, Nesting& nesting)
{
    makeExplicit(key, nesting);
    nesting.insert(nesting.begin(), {StepKind::TextKey, static_cast<std::uint32_t>(prefix.size())});
    key = fmt::format("{}.{}", prefix, key);
}

/// {"a.b": x, "a": {"b": y}} flattens to one key twice. The later ones get a number.
template <typename Item>
std::vector<std::string> numberRepeatedKeys(std::vector<Item>& items)
{
    std::unordered_map<std::string, std::size_t> uses;
    std::vector<std::string> renamed;
    for (Item& item : items) {
        for (std::size_t use = ++uses[item.key]; use > 1; use = ++uses[item.key]) {
            const std::string suffix = fmt::format("#{}", use);
            item.key += suffix;
            if (!item.nesting.empty()) {
                item.nesting.back() = {StepKind::TextKey,
                                       item.nesting.back().length + static_cast<std::uint32_t>(suffix.size())};
            }
            renamed.push_back(item.key);
        }
    }
    return renamed;
}

void nameDamagedKeys(Checkpoint& checkpoint)
{
    std::unordered_map<std::string, Finding*> byMessage;
    for (Finding& finding : checkpoint.findings) {
        if (finding.check == "damaged" && finding.keys.empty()) {
            byMessage.emplace(finding.message, &finding);
        }
    }
    for (const Tensor& tensor : checkpoint.tensors) {
        if (const Error* problem = byMessage.empty() ? nullptr : tensor.stored->problem()) {
            const auto found = byMessage.find(fmt::format("{}: {}.", problem->where(), problem->cause()));
            if (found != byMessage.end()) {
                found->second->keys.push_back(tensor.key);
            }
        }
    }
}

std::string asSentence(std::string clause)
{
    if (!clause.empty() && clause.front() >= 'a' && clause.front() <= 'z') {
        clause.front() = static_cast<char>(clause.front() - 'a' + 'A');
    }
    return clause.empty() ? clause : clause + ".";
}

} // namespace

void CheckpointBuilder::describe(std::string description, int ranks)
{
    checkpoint.description = std::move(description);
    checkpoint.ranks = ranks;
}

std::string CheckpointBuilder::relativeName(const std::string& location) const
{
    const std::string front = joinLocation(m_folder, "x");
    const std::string_view prefix = std::string_view(front).substr(0, front.size() - 1);
    return location.starts_with(prefix) ? location.substr(prefix.size()) : baseName(location);
}

ByteSourcePtr CheckpointBuilder::openFile(const std::string& location, FileRole role)
{
    m_job.throwIfStopped();
    CheckpointFile& file = checkpoint.files.emplace_back(CheckpointFile{.name = relativeName(location), .role = role});
    file.bytes = openBytes(location);
    file.size = file.bytes->size();
    return file.bytes;
}

void CheckpointBuilder::listIgnored(const std::string& location, std::uint64_t size)
{
    checkpoint.files.push_back({relativeName(location), FileRole::Ignored, size, nullptr});
}

void CheckpointBuilder::addTensor(Tensor tensor)
{
    if (checkpoint.tensors.size() >= limits::tensorCount) {
        throw pastLimit(m_folder, "tensors", limits::tensorCount);
    }
    if (const Error* problem = tensor.stored->problem(); problem && problem->kind() != ErrorKind::Unsupported) {
        addDamage(*problem);
    }
    checkpoint.tensors.push_back(std::move(tensor));
}

void CheckpointBuilder::addLostTensor(std::string key, const Error& why)
{
    addDamage(why);
    addTensor(makeTensor(std::move(key), unreadableSource(DType::Unknown, {}, why)));
}

void CheckpointBuilder::addReplicas(const std::string& key, const std::vector<Box>& boxes)
{
    // Each rank keeps its own running statistics, by design.
    if (boxes.size() < 2 || lastPart(key).starts_with("running_")) {
        return;
    }
    std::map<Shape, std::pair<const Box*, const Box*>> firstAndLast;
    for (const Box& box : boxes) {
        if (box.source->problem() == nullptr && box.source->elements() > 0) {
            firstAndLast.try_emplace(box.offsets, &box, &box).first->second.second = &box;
        }
    }
    for (const auto& [first, last] : firstAndLast | std::views::values) {
        if (first != last && first->source->shape() == last->source->shape() &&
            first->source->dtype() == last->source->dtype()) {
            checkpoint.replicas.push_back(
                {key, fmt::format("the file of rank {}", last->rank.value_or(0)), first->source, last->source});
        }
    }
}

void CheckpointBuilder::addGlobals(std::vector<std::string> names)
{
    std::vector<std::string>& known = checkpoint.pickleGlobals;
    std::erase_if(names, [&](const std::string& name) { return std::ranges::binary_search(known, name); });
    moveAll(names, known);
    std::inplace_merge(known.begin(), known.end() - std::ssize(names), known.end());
}

void CheckpointBuilder::addDamage(const Error& error, std::vector<std::string> keys)
{
    if (!m_partial) {
        throw Error(error);
    }
    if (!m_reported.insert(error.what()).second) {
        return;
    }
    checkpoint.damage.push_back(error);
    addFinding({.check = "damaged",
                .severity = Severity::Error,
                .keys = std::move(keys),
                .message = fmt::format("{}: {}.", error.where(), error.cause()),
                .why = "What it held cannot be read, so the checkpoint will not load as it is.",
                .remedy = asSentence(error.remedy())});
}

std::optional<Error> CheckpointBuilder::attempt(const std::function<void()>& step)
{
    std::optional<Error> failure = failureOf(step);
    if (failure) {
        addDamage(*failure);
    }
    return failure;
}

void CheckpointBuilder::absorb(CheckpointBuilder&& part, std::string_view prefix)
{
    Checkpoint found = std::move(part.checkpoint);
    if (!prefix.empty()) {
        for (Tensor& tensor : found.tensors) {
            nestUnder(prefix, tensor.key, tensor.nesting);
        }
        for (PlainValue& value : found.values) {
            nestUnder(prefix, value.key, value.nesting);
        }
        found.wholeItems.clear(); // Under another name they are no longer what a loader asks for.
        for (Replica& replica : found.replicas) {
            replica.key = joinKey(prefix, replica.key);
        }
        for (Finding& finding : found.findings) {
            std::ranges::for_each(finding.keys, [&](std::string& key) { key = joinKey(prefix, key); });
        }
    }
    if (checkpoint.tensors.size() + found.tensors.size() > limits::tensorCount) {
        throw pastLimit(m_folder, "tensors", limits::tensorCount);
    }
    checkpoint.ranks = std::max(checkpoint.ranks, found.ranks);
    moveAll(found.tensors, checkpoint.tensors);
    moveAll(found.values, checkpoint.values);
    moveAll(found.replicas, checkpoint.replicas);
    moveAll(found.wholeItems, checkpoint.wholeItems);
    moveAll(found.files, checkpoint.files);
    addGlobals(std::move(found.pickleGlobals));
    moveAll(found.findings, checkpoint.findings);
    moveAll(found.damage, checkpoint.damage);
    m_reported.merge(part.m_reported);
}

Checkpoint CheckpointBuilder::finish() &&
{
    if (mayRepeatKeys(checkpoint.tensors)) {
        if (std::vector<std::string> renamed = numberRepeatedKeys(checkpoint.tensors); !renamed.empty()) {
            addFinding({.check = "repeated-key",
                        .message = fmt::format("A number was added to {} that another tensor also has: {}.",
                                               countOf(renamed.size(), "key"), listOf(renamed)),
                        .why = "Different paths through nested containers can join to the same dotted key.",
                        .remedy = "Rename them before exporting, if the names matter."});
            checkpoint.findings.back().keys = std::move(renamed);
        }
    }
    numberRepeatedKeys(checkpoint.values);
    nameDamagedKeys(checkpoint);
    std::unordered_set<std::string> seen;
    std::erase_if(checkpoint.files, [&](const CheckpointFile& file) { return !seen.insert(file.name).second; });
    return std::move(checkpoint);
}

std::uint64_t declaredBytes(const std::string& where, std::string_view key, DType dtype, const Shape& shape)
{
    if (shape.size() > limits::rank) {
        throw pastLimit(where, "dimensions in a tensor", limits::rank);
    }
    const std::optional<std::uint64_t> bytes = checkedByteCount(dtype, shape);
    if (!bytes) {
        throw malformed(where,
                        fmt::format("{} has a shape that no {} tensor can have: {}",
                                    key.empty() ? "a tensor" : inQuotes(key), nameOf(dtype), formatShape(shape)));
    }
    return *bytes;
}

Nesting compacted(const Nesting& nesting)
{
    return nesting.size() == 1 && nesting.front().kind == StepKind::TextKey ? Nesting() : nesting;
}

bool mayRepeatKeys(const std::vector<Tensor>& tensors)
{
    std::vector<std::size_t> table(std::bit_ceil(2 * tensors.size() + 1));
    for (const Tensor& tensor : tensors) {
        const std::size_t hash = std::hash<std::string>()(tensor.key) | 1U;
        std::size_t slot = (hash >> 1U) & (table.size() - 1);
        for (; table[slot] != 0; slot = (slot + 1) & (table.size() - 1)) {
            if (table[slot] == hash) {
                return true;
            }
        }
        table[slot] = hash;
    }
    return false;
}

} // namespace wscope
