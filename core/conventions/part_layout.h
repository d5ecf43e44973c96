#pragma once

#include "core/checkpoint/checkpoint.h"

#include <map>

namespace wscope {

enum class PartKind : std::uint8_t { Heads, Experts, Tokens };

/// How a tensor falls into equal parts along one axis.
struct PartLayout {
    PartKind kind = PartKind::Heads;
    std::size_t axis = 0;
    std::uint64_t count = 0;
    std::uint64_t length = 1; // of each part, along the axis
    /// For a matrix that holds the query heads, then the key heads and then the value heads; otherwise 0.
    std::uint64_t queryHeads = 0;

    /// "head", "expert" or "token".
    std::string_view noun() const;
    /// "head 3", "key head 1", "expert 7" or "token 512".
    std::string nameOf(std::uint64_t part) const;
};

/// Finds the heads of attention matrices, the experts of stacks and the rows of embeddings.
class PartFinder {
public:
    explicit PartFinder(const Checkpoint& checkpoint);

    /// Nothing if the tensor has no parts, or if the config does not say how many heads there are.
    std::optional<PartLayout> layoutOf(std::string_view key, const Shape& shape) const;

private:
    std::optional<PartLayout> headsOf(std::string_view key, const Shape& shape) const;
    std::string scopeOf(std::string_view key) const;
    /// The first of these fields that the scope has, or 0.
    std::uint64_t number(const std::string& scope, std::initializer_list<std::string_view> names) const;

    std::map<std::string, std::uint64_t, std::less<>> m_numbers; // of the config or the GGUF header
    std::string m_modelType;
    std::string m_mainScope = "config";
};

} // namespace wscope
