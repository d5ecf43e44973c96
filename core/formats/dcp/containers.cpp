#include "core/formats/dcp/containers.h"

#include <algorithm>

namespace wscope::dcp {
namespace {

bool isAsRead(const Checkpoint& content, const WholeItem& item)
{
    return std::ranges::equal(content.tensors, item.content->tensors,
                              [&](const Tensor& now, const Tensor& read) {
                                  return now.key == item.key + read.key && now.stored == read.stored;
                              }) &&
           std::ranges::equal(content.values, item.content->values, [&](const PlainValue& now, const PlainValue& read) {
               return now.key == item.key + read.key && now.value == read.value;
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
            saved != m_saved.end() && isAsRead(container.content, *saved->second)) {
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
