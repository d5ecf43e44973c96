#include "core/edit/operations.h"

#include "core/base/thread_pool.h"
#include "core/formats/opening/open.h"
#include "core/tensor/passes.h"

#include "core/io/location.h"
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fmt/format.h>
#include <unordered_set>

namespace wscope::operations {
namespace {

[[noreturn]] void refuseField(std::string_view name, std::string_view expected)
{
    refuse(fmt::format("'{}' must be {}", name, expected));
}

/// Some tools write every number with a point, so 2.0 counts.
std::optional<std::int64_t> wholeNumber(const Value& value)
{
    const double number = value.number().value_or(0.5);
    return std::abs(number) < 0x1p53 && number == std::trunc(number) ? static_cast<std::int64_t>(number)
                                                                     : value.integer();
}

std::optional<std::uint64_t> wholeSize(const Value& value)
{
    const std::optional<std::int64_t> number = wholeNumber(value);
    return number >= 0 ? std::optional<std::uint64_t>(*number) : std::nullopt;
}

template <typename Read>
auto listAt(const Value& fields, std::string_view name, std::string_view expected, const Read& read)
{
    std::vector<typename std::invoke_result_t<Read, const Value&>::value_type> items;
    for (const Value& item : fields[name].items()) {
        if (const auto value = std::invoke(read, item)) {
            items.push_back(*value);
        }
    }
    if (!fields[name].isSequence() || items.size() != fields[name].items().size()) {
        refuseField(name, expected);
    }
    return items;
}

} // namespace

void refuse(std::string cause, std::string remedy)
{
    throw Error(ErrorKind::Invalid, "", std::move(cause), std::move(remedy));
}

const std::string& Arguments::text(std::string_view name) const
{
    if (!m_fields[name].isText()) {
        refuseField(name, "text");
    }
    return m_fields[name].text();
}

std::string Arguments::optionalText(std::string_view name) const
{
    return m_fields[name].isNone() ? std::string() : text(name);
}

Shape Arguments::optionalSizes(std::string_view name) const
{
    return m_fields[name].isNone() ? Shape() : sizes(name);
}

std::vector<std::string> Arguments::texts(std::string_view name) const
{
    return listAt(m_fields, name, "a list of keys",
                  [](const Value& item) { return item.isText() ? std::optional(item.text()) : std::nullopt; });
}

double Arguments::number(std::string_view name) const
{
    if (!m_fields[name].number()) {
        refuseField(name, "a number");
    }
    return *m_fields[name].number();
}

std::optional<double> Arguments::optionalNumber(std::string_view name) const
{
    return m_fields[name].isNone() ? std::nullopt : std::optional(number(name));
}

std::uint64_t Arguments::size(std::string_view name) const
{
    if (!wholeSize(m_fields[name])) {
        refuseField(name, "a whole number of zero or more");
    }
    return *wholeSize(m_fields[name]);
}

Shape Arguments::sizes(std::string_view name) const
{
    return listAt(m_fields, name, "a list of whole numbers of zero or more", wholeSize);
}

std::vector<std::int64_t> Arguments::integers(std::string_view name) const
{
    return listAt(m_fields, name, "a list of whole numbers", wholeNumber);
}

bool Arguments::flag(std::string_view name) const
{
    if (!m_fields[name].isNone() && m_fields[name].kind() != Value::Kind::Bool) {
        refuseField(name, "true or false");
    }
    return m_fields[name].isTrue();
}

Tensor& tensorAt(Checkpoint& checkpoint, const std::string& key)
{
    const auto found = std::ranges::find(checkpoint.tensors, key, &Tensor::key);
    if (found == checkpoint.tensors.end()) {
        refuse(fmt::format("there is no tensor '{}'", key));
    }
    return *found;
}

std::vector<std::size_t> tensorsUnder(const Checkpoint& checkpoint, const std::vector<std::string>& keys)
{
    KeySet wanted(keys);
    std::vector<std::size_t> tensors;
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        if (wanted.covers(checkpoint.tensors[i].key)) {
            tensors.push_back(i);
        }
    }
    wanted.requireAllUsed();
    return tensors;
}

KeySet::KeySet(const std::vector<std::string>& keys)
{
    for (const std::string& key : keys) {
        m_used.emplace(key, false);
    }
}

bool KeySet::covers(std::string_view key)
{
    bool covered = false;
    for (std::size_t end = 0; end <= key.size();
         end = std::min(key.find('.', end + 1), key.size() + (end == key.size() ? 1 : 0))) {
        if (const auto found = m_used.find(key.substr(0, end)); found != m_used.end()) {
            covered = found->second = true;
        }
    }
    return covered;
}

void KeySet::requireAllUsed() const
{
    for (const auto& [key, used] : m_used) {
        if (!used) {
            refuse(fmt::format("there is no key '{}'", key));
        }
    }
}

void requirePlain(const Tensor& tensor)
{
    if (const Error* problem = tensor.stored->problem()) {
        refuse(fmt::format("'{}' cannot be read: {}", tensor.key, problem->cause()), problem->remedy());
    }
    if (infoOf(tensor.dtype()).kind == DTypeKind::Complex) {
        refuse(fmt::format("'{}' is complex, and its values cannot be edited", tensor.key));
    }
    if (tensor.stored != tensor.values) {
        refuse(fmt::format("'{}' is quantized ({}), so its values share blocks or scales", tensor.key,
                           nameOf(tensor.dtype())),
               "change its dtype to float32 or bfloat16 first");
    }
}

void replaceSources(Checkpoint& checkpoint, std::span<const std::size_t> tensors,
                    const std::function<SourcePtr(const Tensor&)>& edited)
{
    std::unordered_map<SourcePtr, Tensor> replacements;
    for (const std::size_t i : tensors) {
        const Tensor& tensor = checkpoint.tensors[i];
        if (!replacements.contains(tensor.stored)) {
            replacements.emplace(tensor.stored, makeTensor("", edited(tensor)));
        }
    }
    for (Tensor& tensor : checkpoint.tensors) {
        if (const auto found = replacements.find(tensor.stored);
            found != replacements.end() && found->second.stored != tensor.stored) {
            tensor = {std::move(tensor.key), std::move(tensor.nesting), found->second.stored, found->second.values};
        }
    }
}

void tryReading(std::span<const SourcePtr> sources, const Job& job)
{

    std::uint64_t elements = 0;
    for (const SourcePtr& source : sources) {
        elements += source->elements();
    }
    if (elements <= elementsInAMoment) {
        parallelFor(sources.size(), job, [&](std::size_t i) {
            forEachStretch(*sources[i], job, [&](ElementRange stretch) {
                forEachChunk(*sources[i], stretch, job.silent(), [](ElementRange, const std::byte*) {});
            });
        });
    }
}

void drawOn(Checkpoint& checkpoint, const Checkpoint& other)
{
    for (const CheckpointFile& file : other.files) {
        if (file.bytes && file.role != FileRole::Side) {
            // A whole path tells it from the checkpoint's own files, whose names are relative.
            const std::string& path = file.bytes->name();
            checkpoint.files.push_back({isRemote(path) ? path : std::filesystem::absolute(path).string(),
                                        FileRole::Data, file.size, file.bytes});
        }
    }
}

Checkpoint openOther(Checkpoint& checkpoint, const std::string& location, const Job& job)
{
    Checkpoint other = openCheckpoint(location, {}, job);
    drawOn(checkpoint, other);
    return other;
}

} // namespace wscope::operations
