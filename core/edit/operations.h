#pragma once

#include "core/edit/edit.h"

#include <functional>

/// What the operations share, and the operations themselves. Each changes the checkpoint that it is given.
namespace wscope::operations {

[[noreturn]] void refuse(std::string cause, std::string remedy = {});

/// Typed access to a step's fields, which refuses one that is absent or of another type.
class Arguments {
public:
    explicit Arguments(const Value& fields) : m_fields(fields) {}

    const std::string& text(std::string_view name) const;
    /// Empty if the field is absent.
    std::string optionalText(std::string_view name) const;
    std::vector<std::string> texts(std::string_view name) const;
    double number(std::string_view name) const;
    std::optional<double> optionalNumber(std::string_view name) const;
    std::uint64_t size(std::string_view name) const;
    Shape sizes(std::string_view name) const;
    /// Empty if the field is absent.
    Shape optionalSizes(std::string_view name) const;
    std::vector<std::int64_t> integers(std::string_view name) const;
    bool flag(std::string_view name) const;

private:
    const Value& m_fields;
};

/// A set of exact keys of tensors, values or groups. It remembers which of them matched, so that a key that names
/// nothing can be refused.
class KeySet {
public:
    /// `keys` must outlive it.
    explicit KeySet(const std::vector<std::string>& keys);
    bool covers(std::string_view key);
    void requireAllUsed() const;

private:
    std::unordered_map<std::string_view, bool> m_used;
};

Tensor& tensorAt(Checkpoint& checkpoint, const std::string& key);
/// The tensors that these keys name or hold. Refuses a key that names nothing.
std::vector<std::size_t> tensorsUnder(const Checkpoint& checkpoint, const std::vector<std::string>& keys);
/// Refuses a tensor whose stored elements are not each one number of its own.
void requirePlain(const Tensor& tensor);

/// Gives each of these tensors, and whatever is tied to one, the source that `edited` makes of it.
void replaceSources(Checkpoint& checkpoint, std::span<const std::size_t> tensors,
                    const std::function<SourcePtr(const Tensor&)>& edited);
/// An edit reads no more than this, because it must seem instant.
constexpr std::uint64_t elementsInAMoment = 50'000'000;
/// Reads sources that throw when a value does not fit, so that the edit is refused now. Past elementsInAMoment it
/// reads nothing, and the scan or the save then reports the value.
void tryReading(std::span<const SourcePtr> sources, const Job& job);
/// Records the files of a checkpoint that this one reads from, so that a change to them is noticed.
void drawOn(Checkpoint& checkpoint, const Checkpoint& other);

/// Opens a checkpoint that an edit draws on.
Checkpoint openOther(Checkpoint& checkpoint, const std::string& location, const Job& job);

using Operation = void(Checkpoint&, const Arguments&, const Job&);

Operation remove;
Operation keepOnly;

Operation cast;
Operation transpose;
Operation reshape;
Operation slice;
Operation pad;
Operation tie;
Operation untie;

Operation importTensor;
Operation blend;
Operation mergeLora;
Operation keepLayers;
Operation keepExperts;
Operation resizeVocabulary;

Operation fill;
Operation scale;
Operation clamp;
Operation replaceNotFinite;

Operation setValue;
Operation unsetValue;

} // namespace wscope::operations
