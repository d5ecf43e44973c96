#pragma once

#include "core/edit/edit.h"

/// Makes each kind of edit from C++ values. `keys` are exact keys of tensors, plain values or groups. docs/recipes.md
/// has their JSON.
namespace wscope::edits {

using Keys = std::vector<std::string>;

/// Of one key, or of a group, which moves its subtree. A parameter's master weight and state go along.
Edit rename(const std::string& from, const std::string& to);
Edit renameByRule(const std::string& rule);
Edit stripPrefix(const std::string& prefix);
Edit addPrefix(const std::string& prefix);
/// Drops "module.", "_orig_mod." and their kind wherever they stand in a key.
Edit stripWrappers();
Edit remove(const Keys& keys);
Edit keepOnly(const Keys& keys);

/// Under a group it casts floating-point tensors only. A value that does not fit refuses the edit unless `clamp`.
Edit cast(const Keys& keys, DType dtype, bool clamp = false);
Edit transpose(const std::string& key, std::size_t axisA, std::size_t axisB);
/// One size may be -1.
Edit reshape(const std::string& key, const std::vector<std::int64_t>& shape);
Edit slice(const std::string& key, std::size_t axis, std::uint64_t start, std::uint64_t stop);
/// Lengthens an axis to `size`, with `value` at its end.
Edit pad(const std::string& key, std::size_t axis, std::uint64_t size, double value = 0);
/// Makes `key`, which need not exist yet, share the elements of `to`.
Edit tie(const std::string& key, const std::string& to);
Edit untie(const std::string& key);
/// Adds `key`, or replaces it, with a tensor of another checkpoint. `fromKey` may be empty if that has only one.
Edit importTensor(const std::string& key, const std::string& location, const std::string& fromKey);
/// (1 - weight) * this + weight * other, for floating-point tensors under `keys`; none means all.
Edit blend(const Keys& keys, const std::string& location, double weight);
/// `layers` gives, for each layer here, the one of the adapter that it takes; none means the same number.
Edit mergeLora(const std::string& adapterLocation, double scale = 1, bool skipMissing = false,
               const Shape& layers = {});

/// These layers, in this order, numbered afresh. An empty `stack` means the model's one main list.
Edit keepLayers(const Shape& layers, const std::string& stack = {});
Edit keepExperts(const Shape& experts);
Edit resizeVocabulary(std::uint64_t size);

/// Sets the box of `sizes` at `start` to a number, given as typed so that a 64-bit integer keeps its digits.
Edit fill(const std::string& key, const Shape& start, const Shape& sizes, const std::string& number);
Edit setElement(const std::string& key, const Shape& index, const std::string& number);
Edit scale(const Keys& keys, double factor);
Edit clamp(const Keys& keys, std::optional<double> low, std::optional<double> high);
/// Each of the three may be left as it is.
Edit replaceNotFinite(const Keys& keys, std::optional<double> nan, std::optional<double> inf,
                      std::optional<double> negativeInf);

/// Keeps the type of the value that is there; "betas.1" reaches into a sequence, and a scalar tensor such as an
/// optimizer's step counts too. A new key becomes header metadata, or a saved value where the format has those.
Edit setValue(const std::string& key, const std::string& text);
Edit unsetValue(const std::string& key);

} // namespace wscope::edits
