#pragma once

#include <string_view>

namespace wscope::fuzz {

/// Reads the input as what comes over SSH: its first byte chooses a stream of frames, or a kind of reply or request.
void readMessage(std::string_view input);

} // namespace wscope::fuzz
