#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

namespace wscope {

/// A map from text that only grows. With 100,000 keys it is several times as fast to fill and to free as
/// std::unordered_map, which would be most of the time that opening takes.
template <typename Key, typename Mapped>
class FlatMap {
public:
    const Mapped* find(std::string_view key) const
    {
        const Slot& slot = m_slots[slotOf(key, hashOf(key))];
        return slot.entry == 0 ? nullptr : &m_entries[slot.entry - 1].second;
    }

    std::size_t size() const { return m_entries.size(); }

    /// Call this only while the map is empty.
    void reserve(std::size_t count)
    {
        m_entries.reserve(count);
        m_slots.resize(std::bit_ceil(2 * count + 1));
    }

    /// The result is valid only until the next call.
    Mapped& operator[](Key key)
    {
        if (2 * m_entries.size() >= m_slots.size()) {
            grow();
        }
        const std::uint32_t hash = hashOf(key);
        Slot& slot = m_slots[slotOf(key, hash)];
        if (slot.entry == 0) {
            m_entries.emplace_back(std::move(key), Mapped());
            slot = {hash, static_cast<std::uint32_t>(m_entries.size())};
        }
        return m_entries[slot.entry - 1].second;
    }

private:
    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t entry = 0; // counted from 1
    };

    static std::uint32_t hashOf(std::string_view key)
    {
        return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
    }

    std::size_t slotOf(std::string_view key, std::uint32_t hash) const
    {
        std::size_t i = hash & (m_slots.size() - 1);
        while (m_slots[i].entry != 0 && (m_slots[i].hash != hash || m_entries[m_slots[i].entry - 1].first != key)) {
            i = (i + 1) & (m_slots.size() - 1);
        }
        return i;
    }

    void grow()
    {
        std::vector<Slot> old(2 * m_slots.size());
        old.swap(m_slots);
        for (const Slot slot : old) {
            if (slot.entry != 0) {
                m_slots[slotOf(m_entries[slot.entry - 1].first, slot.hash)] = slot;
            }
        }
    }

    std::vector<Slot> m_slots = std::vector<Slot>(16);
    std::vector<std::pair<Key, Mapped>> m_entries;
};

} // namespace wscope
