#pragma once

#include "core/checkpoint/checkpoint.h"

#include <map>

namespace wscope::dcp {

/// Tensors and values that have to be written as one pickle, since that is the entry that PyTorch will ask for.
struct Container {
    Nesting nesting;
    Checkpoint content;
    ByteSourcePtr unchanged; // the source's own pickle, if the content is still as it was read
};

/// Those that the source saved whole, and tuples, which PyTorch never flattens.
class Containers {
public:
    explicit Containers(const Checkpoint& checkpoint);

    /// For a Tensor or a PlainValue.
    bool hold(const auto& entry) const { return placeOf(entry.key, entry.nesting).has_value(); }
    const std::map<std::string, Container>& byKey() const { return m_containers; }

private:
    std::optional<std::pair<std::string, Nesting>> placeOf(const std::string& key, const Nesting& nesting) const;

    std::unordered_map<std::string_view, const WholeItem*> m_saved;
    std::map<std::string, Container> m_containers;
};

} // namespace wscope::dcp
