#include "core/io/listing_memo.h"

#include <utility>

namespace wscope {
namespace {

thread_local ListingMemo* currentMemo = nullptr;

} // namespace

ListingMemo::ListingMemo() : m_outer(std::exchange(currentMemo, this)) {}

ListingMemo::~ListingMemo()
{
    currentMemo = m_outer;
}

std::vector<Entry> ListingMemo::list(const std::string& location)
{
    constexpr std::size_t crowded = 64;
    if (currentMemo != nullptr && currentMemo->m_listings.contains(location)) {
        return currentMemo->m_listings.at(location);
    }
    std::vector<Entry> entries = listFolder(location);
    if (currentMemo != nullptr && entries.size() >= crowded) {
        currentMemo->m_listings = {{location, entries}};
    }
    return entries;
}

} // namespace wscope
