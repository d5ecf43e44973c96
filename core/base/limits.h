#pragma once

#include <cstddef>
#include <cstdint>

/// Bounds on what a file may ask of us, far above real use. docs/limits.md lists them.
namespace wscope::limits {

constexpr std::uint64_t headerBytes = 100'000'000; // the safetensors library's own limit
constexpr std::size_t nestingDepth = 200;
constexpr std::size_t tensorCount = 2'000'000;
constexpr std::size_t rank = 64;

} // namespace wscope::limits
