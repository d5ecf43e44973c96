#pragma once

#include <span>
#include <string>
#include <vector>

namespace wscope {

/// The positions of a layer's roles, in the order that data flows through them. Ties keep their order.
std::vector<std::size_t> dataFlowOrderOf(std::span<const std::string> roles);

} // namespace wscope
