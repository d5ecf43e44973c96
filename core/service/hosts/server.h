#pragma once

#include "core/io/ssh/link.h"

namespace wscope::hosts {

/// All that `wscope serve` answers, but for command lines.
ssh::Handlers serviceHandlers();

} // namespace wscope::hosts
