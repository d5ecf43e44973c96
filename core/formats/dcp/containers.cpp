#include "core/formats/dcp/containers.h"

#include <algorithm>

namespace wscope::dcp {
namespace {

bool sameContent(const Checkpoint& a, const Checkpoint& b)
{
    return std::ranges::equal(
               a.tensors, b.tensors,
               [](const Tensor& x, const Tensor& y) { return x.key == y.key && x.stored == y.stored; }) &&
           std::ranges::equal(a.values, b.values, [](const PlainValue& x, const PlainValue& y) {
               return x.key == y.key && x.value == y.value;
           });
}

} // namespace

Containers::Containers(const Checkpoint& checkpoint)
{
    for (const WholeItem& item : checkpoint.wholeItems) {
        m_saved.emplace(item.key, &item);
    }
    const auto gather = [&](auto member) {
        for (const auto& entry : checkpoint.*member) {
            if (auto place = placeOf(entry.key, entry.nesting)) {
                Container& container = m_containers[place->first];
                container.nesting = std::move(place->second);
                (container.content.*member).push_back(entry);
            }
        }
    };
    gather(&Checkpoint::tensors);
    gather(&Checkpoint::values);
    for (auto& [key, container] : m_containers) {
        if (const auto saved = m_saved.find(key);
            saved != m_saved.end() && sameContent(container.content, *saved->second->content)) {
            container.unchanged = saved->second->bytes;
        }
    }
}

std::optional<std::pair<std::string, Nesting>> Containers::placeOf(const std::string& key, const Nesting& nesting) const
{
    const std::vector<KeyPart> parts = partsOf(key, nesting);
    std::string outerKey;
    Nesting outer;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        appendStep(outerKey, outer, parts[i].kind, parts[i].text);
        if (m_saved.contains(outerKey) || (i + 1 < parts.size() && parts[i + 1].kind == StepKind::TupleItem)) {
            return std::pair(std::move(outerKey), std::move(outer));
        }
    }
    return std::nullopt;
}

} // namespace wscope::dcp
