#pragma once

#include "core/base/job.h"
#include "core/io/input_errors.h"

namespace wscope {

/// Bounds the memory that an index may unfold into, where shared prefixes or compression let a small file ask for much.
class Allowance {
public:
    static constexpr std::uint64_t mostBytes = 512 << 20;

    explicit Allowance(std::string where) : m_where(std::move(where)) {}

    std::uint64_t remaining() const { return mostBytes - m_spent; }

    void spend(std::uint64_t bytes)
    {
        Job::current().throwIfStopped();
        if (bytes > remaining()) {
            throw pastLimit(m_where, "bytes in an unpacked index", mostBytes);
        }
        m_spent += bytes;
    }

private:
    std::string m_where;
    std::uint64_t m_spent = 0;
};

} // namespace wscope
