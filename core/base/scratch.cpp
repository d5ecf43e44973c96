#include "core/base/scratch.h"

#include <algorithm>
#include <bit>
#include <new>
#include <vector>

namespace wscope {
namespace {

constexpr std::size_t pageBytes = 4096;
/// Room for the buffers of two transposed tensors, which are slow to fault in again for each read.
constexpr std::size_t stockBytes = std::size_t{48} << 20;

struct Stock {
    struct Block {
        std::byte* data;
        std::size_t capacity;
    };
    std::vector<Block> blocks; // most recently returned last
    std::size_t bytes = 0;

    void trimTo(std::size_t limit)
    {
        while (bytes > limit) {
            bytes -= blocks.front().capacity;
            ::operator delete(blocks.front().data, std::align_val_t{pageBytes});
            blocks.erase(blocks.begin());
        }
    }

    ~Stock() { trimTo(0); }
};

thread_local Stock stock;

} // namespace

Scratch::Scratch(std::size_t bytes) : m_size(bytes), m_capacity(std::bit_ceil(std::max(bytes, pageBytes)))
{
    const auto found = std::find_if(stock.blocks.rbegin(), stock.blocks.rend(),
                                    [&](const Stock::Block& block) { return block.capacity == m_capacity; });
    if (found == stock.blocks.rend()) {
        m_data = static_cast<std::byte*>(::operator new(m_capacity, std::align_val_t{pageBytes}));
        return;
    }
    m_data = found->data;
    stock.bytes -= m_capacity;
    stock.blocks.erase(std::next(found).base());
}

Scratch::~Scratch()
{
    stock.blocks.push_back({m_data, m_capacity});
    stock.bytes += m_capacity;
    stock.trimTo(stockBytes);
}

} // namespace wscope
