#pragma once

#include "core/io/remote/http.h"

#include <memory>
#include <span>

namespace wscope::remote {

/// Something slow to read, whose ranges can be fetched side by side.
class RangeOrigin {
public:
    virtual ~RangeOrigin() = default;
    virtual std::uint64_t size() const = 0;
    /// Exactly that range, or an Error.
    virtual std::string fetch(ByteRange range) const = 0;

    std::uint64_t id() const { return m_id; }

private:
    static std::uint64_t nextId();
    std::uint64_t m_id = nextId();
};

/// The least that is ever fetched at once.
constexpr std::uint64_t pageBytes = 16 << 10;

/// Reads through one bounded cache that all origins share. A reader that keeps going forwards is fetched ahead of,
/// over several connections.
void readCached(const std::shared_ptr<const RangeOrigin>& origin, std::uint64_t offset, std::span<std::byte> out);

} // namespace wscope::remote
