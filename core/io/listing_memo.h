#pragma once

#include "core/io/location.h"

#include <map>

namespace wscope {

/// While it lives, this thread lists a crowded folder only once. Opening a file looks at its neighbours, so a run of
/// single files would otherwise cost the square of its steps.
class ListingMemo {
public:
    ListingMemo();
    ~ListingMemo();
    ListingMemo(const ListingMemo&) = delete;
    ListingMemo& operator=(const ListingMemo&) = delete;

    /// listFolder, through this thread's memo if it has one.
    static std::vector<Entry> list(const std::string& location);

private:
    ListingMemo* m_outer;
    std::map<std::string, std::vector<Entry>> m_listings;
};

} // namespace wscope
