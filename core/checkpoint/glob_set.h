#pragma once

#include "core/checkpoint/selection.h"

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace wscope {

/// Many globs, of which a key is held only against those whose longest plain run it contains.
/// It points into the globs, which must outlive it.
class GlobSet {
public:
    explicit GlobSet(std::span<const std::string> globs);

    bool isEmpty() const { return m_globs.empty(); }
    /// True if globSelects holds for any of them.
    bool selects(std::string_view key) const;

private:
    std::span<const std::string> m_globs;
    std::unordered_multimap<std::string_view, std::string_view> m_byRun;
    std::set<std::size_t> m_runLengths;
};

/// Selection::selects, for asking about many keys. The selection must outlive it.
class Selector {
public:
    explicit Selector(const Selection& selection) : m_keys(selection.keys), m_drop(selection.drop) {}

    bool selects(std::string_view key) const
    {
        return (m_keys.isEmpty() || m_keys.selects(key)) && !m_drop.selects(key);
    }

private:
    GlobSet m_keys;
    GlobSet m_drop;
};

} // namespace wscope
